//! What a call remembers of how people answered earlier calls of its tool.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::domain::{
    id::{CallId, RequestId},
    mask::MaskedText,
    text::list,
    time::Timestamp,
};

/// Someone rejected this tool in the same thread a short while ago.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierRejection {
    pub by: Vec<String>,
    pub comment: Option<MaskedText>,
    pub at: Timestamp,
    /// This compares the masked arguments, so hidden values may differ.
    pub had_same_arguments: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_hidden_values: bool,
    /// The rules of the rejected call. Only their audience may see the comment.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub rules: BTreeSet<String>,
}

/// Someone sent an earlier call of this tool back with a question, which this call's reason should
/// answer. It is as private as this call's reason.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierQuestion {
    pub by: String,
    pub text: MaskedText,
    pub at: Timestamp,
    /// The call that was sent back.
    pub request: RequestId,
    pub call: CallId,
    /// The rules of that call. Only their audience may see the question.
    pub rules: BTreeSet<String>,
}

impl EarlierRejection {
    pub fn describe(&self) -> String {
        let what = if !self.had_same_arguments {
            "another call of this tool"
        } else if self.had_hidden_values {
            "a call with the same visible arguments"
        } else {
            "the same call"
        };
        format!("{} rejected {what} in this conversation", list(&self.by, "and"))
    }
}
