//! The text of a mail. The only text from an agent is the tool's name, and it appears only in the
//! body.

use std::collections::BTreeSet;

use crate::{
    model::domain::{
        request::Request,
        text::{excerpt, list},
    },
    services::config::Config,
};

const MAX_LISTED: usize = 20;
const MAX_TOOLS: usize = 3;
const FOOTER: &str = "You get this because you may decide. A reply decides nothing.";

pub struct MailContent {
    pub subject: String,
    pub body: String,
}

/// The requests that one mail is about. Past the first few, they are only counted.
#[derive(Default)]
pub struct Digest {
    first_subject: String,
    entries: Vec<String>,
    count: usize,
}

impl Digest {
    pub fn add(&mut self, request: &Request, config: &Config) {
        let state = state(request);
        let agent = &request.agent;
        self.count += 1;
        if self.count == 1 {
            self.first_subject = format!("{state}: a request from {agent}");
        }
        if self.count <= MAX_LISTED {
            self.entries.push(format!(
                "{state}: {} from {agent}\n{}Expires: {}\n{}",
                tools(request),
                follow_up(request),
                request.expires_at.to_minute(),
                config.console_url(&["requests", request.id.as_str()]),
            ));
        }
    }

    pub fn content(self, config: &Config) -> Option<MailContent> {
        let Self { first_subject, entries: mut paragraphs, count } = self;
        if count > MAX_LISTED {
            paragraphs.push(format!("And {} more.", count - MAX_LISTED));
        }
        let subject = match count {
            0 => return None,
            1 => first_subject,
            _ => {
                paragraphs.push(format!("All that waits for you:\n{}", config.console_url(&[])));
                format!("Approval needed: {count} requests")
            }
        };
        Some(MailContent { subject, body: format!("{}\n\n{FOOTER}\n", paragraphs.join("\n\n")) })
    }
}

fn state(request: &Request) -> &'static str {
    let mut terms = request.calls.iter().filter_map(|call| request.requirement(call));
    if terms.any(|terms| terms.escalations().any(|step| step.is_in_force)) {
        "Escalated"
    } else if request.reminded_until.is_zero() {
        "Approval needed"
    } else {
        "Still waiting"
    }
}

/// A line for a request that follows a question. The question may quote the call, so it stays out.
fn follow_up(request: &Request) -> String {
    let open = request.calls.iter().filter(|it| it.is_pending() && !request.is_private_call(it));
    let askers = BTreeSet::from_iter(open.filter_map(|it| Some(&it.earlier_question.as_ref()?.by)));
    if askers.is_empty() {
        return String::new();
    }
    let askers = excerpt(&list(&Vec::from_iter(askers), "and"), 400);
    format!("It follows a question from {askers}.\n")
}

fn tools(request: &Request) -> String {
    let pending = request.pending();
    let calls = pending.iter().map(|&at| &request.calls[at]);
    let open = calls.filter(|call| !request.is_private_call(call));
    let mut names = Vec::from_iter(open.map(|call| defang_links(&call.tool)));
    if names.is_empty() {
        return "a private request".to_owned();
    }
    if pending.len() > MAX_TOOLS {
        return format!("{} calls", pending.len());
    }
    names.resize(pending.len(), "a private call".to_owned());
    list(&names, "and")
}

/// Brackets dots and colons, because mail programs turn anything that looks like a URL into a link.
fn defang_links(tool: &str) -> String {
    excerpt(tool, 80).replace('.', "[.]").replace(':', "[:]")
}
