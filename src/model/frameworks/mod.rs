//! Agent frameworks' own pause and resume JSON. A format is one file, and one line in [`ALL`].

mod ag_ui;
mod anvia;
mod boxlang;
mod endpoint;
mod genie;
mod google_adk;
mod langchain;
mod laravel;
mod openai_agents;
mod pydantic_ai;
mod shape;
mod vercel_ai;

use std::time::Duration;

pub use self::endpoint::{Endpoint, Reply, ReplyStatus, Setting, Settings};
use super::domain::{
    call::{CallStatus, Editing},
    json::Json,
    request::Request,
};

pub const ALL: &[&dyn Format] = &[
    &laravel::Laravel,
    &anvia::Anvia,
    &boxlang::BoxLang,
    &genie::Genie,
    &langchain::LangChain,
    &openai_agents::OpenAiAgents,
    &pydantic_ai::PydanticAi,
    &vercel_ai::VercelAi,
    &ag_ui::AgUi,
    &google_adk::GoogleAdk,
];

pub trait Format: Sync {
    fn name(&self) -> &'static str;

    /// Reads a pause. The error says why it is not a pause for approval.
    fn read(&self, pause: &Json) -> Result<Pause, String>;

    /// The value to hand back to the framework.
    fn resume(&self, decided: &Decided) -> Json;

    /// The framework's own resume route, if it has one.
    fn endpoint(&self) -> Option<&dyn Endpoint> {
        None
    }

    /// Whether an edit reaches the tool only if the application has added support for it.
    fn edit_is_opt_in(&self) -> bool {
        false
    }
}

/// What an agent's configuration says of its framework.
#[derive(Clone)]
pub struct Profile {
    pub format: &'static dyn Format,
    /// Present when decisions go to the framework's own endpoint.
    pub direct: Option<Settings>,
    pub edit: bool,
    pub pause_ttl: Option<Duration>,
}

impl Profile {
    pub fn endpoint(&self) -> Option<&'static dyn Endpoint> {
        self.direct.as_ref().and(self.format.endpoint())
    }
}

pub fn named(name: &str) -> Option<&'static dyn Format> {
    ALL.iter().copied().find(|format| format.name().eq_ignore_ascii_case(name))
}

#[derive(Default)]
pub struct Pause {
    pub calls: Vec<PausedCall>,
    pub thread: Option<String>,
    pub can_stop: bool,
    /// How long the framework remembers the pause by default, if it forgets.
    pub lifetime: Option<Duration>,
}

pub struct PausedCall {
    /// The id by which the framework matches a decision to this call.
    pub id: String,
    pub tool: String,
    /// An object, or a string that holds one.
    pub arguments: Option<Json>,
    pub reason: Option<String>,
    pub schema: Option<Json>,
    pub editing: Editing,
}

/// A decided request, as a format needs it.
pub struct Decided<'a> {
    pub pause: Json,
    /// In the order of the pause's calls.
    pub answers: Vec<Answer<'a>>,
    pub thread: Option<&'a str>,
    pub stop: bool,
}

pub struct Answer<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub decision: CallDecision,
    /// The people who decided, if any did.
    pub by: Option<String>,
}

pub enum CallDecision {
    Approve,
    /// Approved with these arguments in place of the agent's.
    Edit(Json),
    /// Any result but an approval, with the message for the model.
    Reject(String),
}

impl Answer<'_> {
    fn rejection(&self) -> Option<&str> {
        match &self.decision {
            CallDecision::Reject(message) => Some(message),
            CallDecision::Approve | CallDecision::Edit(_) => None,
        }
    }
}

impl<'a> Decided<'a> {
    /// `None` unless the request came as a pause, is decided and is not erased.
    pub fn of(request: &'a Request) -> Option<(&'static dyn Format, Self)> {
        let format = named(&request.framework.as_ref()?.format)?;
        #[expect(clippy::disallowed_methods, reason = "it resumes the agent's framework")]
        let payload = request.payload.as_ref()?.expose();
        let answers = request.calls.iter().zip(&payload.calls).map(|(call, raw)| {
            let decision = match call.status() {
                CallStatus::Approved if call.edit.is_none() => CallDecision::Approve,
                CallStatus::Approved => CallDecision::Edit(raw.arguments.parse().ok()?),
                CallStatus::Pending => return None,
                CallStatus::Rejected
                | CallStatus::Expired
                | CallStatus::Cancelled
                | CallStatus::Withdrawn => CallDecision::Reject(request.message_for_agent(call)?),
            };
            let by = Some(call.state.settlement()?.by.join(", ")).filter(|by| !by.is_empty());
            Some(Answer { id: call.id.as_str(), tool: &call.tool, decision, by })
        });
        let decided = Self {
            answers: answers.collect::<Option<_>>()?,
            pause: payload.pause.as_ref()?.parse().ok()?,
            thread: request.context.thread.as_deref(),
            stop: request.stop && request.can_stop(),
        };
        Some((format, decided))
    }
}
