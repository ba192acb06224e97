//! The page that shows what an edit changes, before it counts.

use askama::Template;

use super::{CallForm, invalid, is_destructive};
use crate::{
    model::{
        domain::{
            json::Json,
            presentation::{Presentation, changes},
            text::visible_json,
        },
        lifecycle::DecisionKind,
    },
    surfaces::console::{
        controls::draft_key,
        edit_fields::edited,
        markup::Markup,
        page::{self, Frame, PageResult, name},
    },
};

#[derive(Template)]
#[template(path = "edit.html")]
struct Preview<'a> {
    frame: Frame,
    form: &'a CallForm<'a>,
    tool: String,
    changes: Markup,
    arguments: String,
    draft: String,
    needs_comment: bool,
    is_destructive: bool,
    /// A warning for someone who pressed Approve and may think that the call is approved.
    caution: Option<&'static str>,
}

impl CallForm<'_> {
    pub(super) async fn preview(&self, caution: Option<&'static str>) -> PageResult {
        let (request, call) =
            self.check(&self.ballot(DecisionKind::Edit(Json::Null), false)).await?;
        let before = call.arguments.parse();
        let after = edited(&call, self.fields).map_err(invalid)?;
        if after.sorted() == before.sorted() {
            return Err(invalid(
                "Nothing is changed yet. Change an argument, or approve the call as it is.",
            ));
        }
        let [old, new] = [&before, &after].map(|json| Presentation::of(json, &call.formats));
        page::draw(&Preview {
            frame: self.visitor.frame("Check your edit"),
            form: self,
            tool: name(&call.tool),
            changes: Markup::changes(&changes(&old, &new)),
            arguments: visible_json(&after.to_string()),
            draft: draft_key(self.visitor, &request, &call),
            needs_comment: request.requirement(&call).is_some_and(|terms| terms.require_comment),
            is_destructive: is_destructive(&call),
            caution,
        })
    }
}
