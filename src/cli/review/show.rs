//! Drawing a call in the terminal.

use std::io;

use super::layout::{argument_line, fact, heading};
use crate::{
    cli::output::say,
    model::{
        domain::{
            call::Effect,
            json::RawJson,
            presentation::{Change, Mark, Presentation, changes},
            text::{opening_words, visible},
        },
        wire::{Call, CallContext, PastCall, Request},
    },
};

/// The context is a reminder, and must not push the call itself off the screen.
const PAST_CALLS: usize = 3;
const PAST_COMMENT_BYTES: usize = 120;

/// Everything but the arguments, which come last so that they stand beside the question.
pub fn show_call(request: &Request, call: &Call, context: &CallContext) -> anyhow::Result<()> {
    let danger = if call.effect == Some(Effect::Destructive) { "  (destructive)" } else { "" };
    let title = call.title.as_ref().unwrap_or(&call.tool);
    heading(&format!("Approval needed: {}{danger}", visible(title)))?;
    text("Tool", call.title.as_ref().and(Some(&call.tool)))?;
    text("Agent", Some(&request.agent))?;
    text("Server", request.server.as_ref())?;
    text("For", request.requested_by.as_ref())?;
    text("Tenant", request.tenant.as_ref())?;
    text("Effect", Some(call.facts.join("\n")))?;
    text("In", call.cwd.as_ref())?;
    text("Project", call.workspace.as_ref().filter(|_| call.workspace != call.cwd))?;
    text("Summary", request.summary.as_ref())?;
    let earlier_question = call.review.as_ref().and_then(|it| it.earlier_question.as_ref());
    text("Asked", earlier_question.map(|it| format!("{}: {}", it.by, it.question)))?;
    text("Reason", call.reason.as_ref())?;
    if let Some(review) = &call.review {
        text("Policy", Some(review.notes.join(" ")))?;
        text("Total", Some(review.totals.join("\n")))?;
        text("Rules", Some(call.rules.join(", ")))?;
        text("Needs", Some(&review.needs))?;
        text("Approved", Some(review.votes.join(", ")))?;
        text("Earlier", review.earlier_rejection.as_ref())?;
    }
    text("Frozen", request.frozen.as_ref())?;
    text("Expires", Some(request.expires_at.to_minute()))?;
    fact("Before", context.earlier_calls.iter().take(PAST_CALLS).map(past_call))?;
    fact("Decided", context.decisions.iter().take(PAST_CALLS).map(past_call))?;
    if let Some(original) = &call.original_arguments {
        for change in changes(&present(call, original)?, &present(call, &call.arguments)?) {
            fact("Edited", edit(&change).lines())?;
        }
    }
    Ok(())
}

pub fn show_arguments(call: &Call, arguments: &RawJson) -> anyhow::Result<()> {
    say!()?;
    let arguments = present(call, arguments)?;
    arguments.monospace().joined().lines().try_for_each(argument_line)?;
    for link in arguments.links() {
        // The terminal wraps the address itself, so that it can still be clicked.
        say!("    Open {}: {}", link.label, link.url)?;
    }
    Ok(say!()?)
}

fn text(name: &str, text: Option<impl AsRef<str>>) -> io::Result<()> {
    fact(name, text.iter().flat_map(|text| text.as_ref().lines()).map(visible))
}

fn past_call(call: &PastCall) -> String {
    let title = visible(call.title.as_ref().unwrap_or(&call.tool));
    let result = visible(call.result.as_deref().unwrap_or("waits"));
    let comment =
        call.comment.as_ref().map(|it| format!(": {}", opening_words(it, PAST_COMMENT_BYTES)));
    format!("{title} {result}{}", comment.unwrap_or_default())
}

fn edit(change: &Change) -> String {
    let runs = change.runs.iter().map(|run| match run.mark {
        Mark::Same => run.text.clone(),
        Mark::Removed => format!("[-{}-]", run.text),
        Mark::Added => format!("{{+{}+}}", run.text),
    });
    format!("{}: {}", change.name, String::from_iter(runs))
}

fn present(call: &Call, arguments: &RawJson) -> anyhow::Result<Presentation> {
    let formats = call.review.as_ref().map(|review| review.formats.clone()).unwrap_or_default();
    Ok(Presentation::of(&arguments.parse()?, &formats))
}
