//! Asking the person at the terminal.

use std::io::{self, IsTerminal, Write};

use crate::{
    cli::output::say,
    model::{
        domain::{
            call::Effect,
            grant::Offer,
            json::RawJson,
            text::{excerpt, visible, visible_json},
        },
        wire::{Action, Call, Decision},
    },
};

pub enum Answer {
    Decide { decision: Decision, stop: bool },
    Reveal,
    Skip,
    Quit,
}

pub fn ask(call: &Call, has_hidden: bool) -> io::Result<Answer> {
    let review = call.review.iter();
    let offers: Vec<Offer> = review
        .flat_map(|review| review.grants.iter().map(|&term| Offer(term, review.grant_scope)))
        .collect();
    for (index, offer) in offers.iter().enumerate() {
        say!("[{}] approve {}", index + 1, offer.describe())?;
    }
    let (can_edit, can_stop) =
        call.review.as_ref().map_or((false, false), |review| (review.can_edit, review.can_stop));
    let choices = [
        ("[a]pprove, ", true),
        ("[e]dit, ", can_edit),
        ("[r]eject, ", true),
        ("[?] ask back, ", true),
        ("[x] reject and stop the run, ", can_stop),
        ("[v] reveal, ", has_hidden),
        ("[s]kip, [q]uit: ", true),
    ];
    let question: String =
        choices.iter().filter(|choice| choice.1).map(|choice| choice.0).collect();
    loop {
        let Some(key) = prompt(&question)? else { return Ok(Answer::Quit) };
        let offer = key.parse::<usize>().ok().and_then(|number| offers.get(number.checked_sub(1)?));
        let (action, stop, arguments) = match key.to_lowercase().as_str() {
            _ if offer.is_some() => (Action::Approve, false, None),
            "a" | "approve" => (Action::Approve, false, None),
            "e" | "edit" if can_edit => match edit(call)? {
                None => continue,
                arguments => (Action::Edit, false, arguments),
            },
            "r" | "reject" => (Action::Reject, false, None),
            "?" | "ask" => (Action::Ask, false, None),
            "x" | "stop" if can_stop => (Action::Reject, true, None),
            "v" | "reveal" if has_hidden => return Ok(Answer::Reveal),
            "s" | "skip" => return Ok(Answer::Skip),
            "q" | "quit" => return Ok(Answer::Quit),
            _ => {
                say!("\"{}\" is not one of the choices.", excerpt(&key, 40))?;
                continue;
            }
        };
        if let Some(warning) = warning(call, action, offer, stop)
            && !is_confirmed(&warning)?
        {
            continue;
        }
        let is_required = call.review.as_ref().is_some_and(|review| review.require_comment);
        let comment = match action {
            Action::Approve | Action::Edit if is_required => match required_comment()? {
                None => return Ok(Answer::Quit),
                comment => comment,
            },
            Action::Approve => None,
            Action::Ask => match prompt("Question for the agent (none to go back): ")? {
                Some(question) if !question.is_empty() => Some(question),
                _ => continue,
            },
            Action::Edit | Action::Reject => prompt("Comment for the agent (optional): ")?,
        };
        let revision = Some(call.revision);
        let grant = offer.map(|offer| offer.0);
        let decision = Decision { action, revision, comment, arguments, grant };
        return Ok(Answer::Decide { decision, stop });
    }
}

/// The question to ask before a choice that reaches further than one harmless call.
fn warning(call: &Call, action: Action, offer: Option<&Offer>, stop: bool) -> Option<String> {
    match (action, offer) {
        _ if stop => Some("Stop the whole run? A stop cannot be lifted.".to_owned()),
        (_, Some(offer)) => Some(format!("Approve {}, with no one asked again?", offer.describe())),
        (Action::Approve | Action::Edit, None) if call.effect == Some(Effect::Destructive) => {
            Some("This call is destructive. Approve it?".to_owned())
        }
        _ => None,
    }
}

/// It guards against a slip of the finger, so answers from a pipe need none.
fn is_confirmed(warning: &str) -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    let answer = prompt(&format!("{warning} [y/N] "))?.unwrap_or_default();
    Ok(matches!(answer.to_lowercase().as_str(), "y" | "yes"))
}

/// `None` at the end of input.
fn required_comment() -> io::Result<Option<String>> {
    loop {
        let comment = prompt("Comment (required): ")?;
        if comment.as_ref().is_none_or(|text| !text.is_empty()) {
            return Ok(comment);
        }
    }
}

/// `None` when the person gives up.
fn edit(call: &Call) -> io::Result<Option<RawJson>> {
    let now = call.arguments.parse().map_err(io::Error::other)?;
    say!("Now: {}", visible_json(&now.to_string()))?;
    while let Some(text) = prompt("All new arguments, as one line of JSON (none to go back): ")? {
        match RawJson::new(&text).and_then(|raw| raw.object().map(|_| raw)) {
            _ if text.is_empty() => break,
            Ok(arguments) => return Ok(Some(arguments)),
            Err(fault) => say!("Arguments: {fault}.")?,
        }
    }
    Ok(None)
}

/// `None` at the end of input.
fn prompt(question: &str) -> io::Result<Option<String>> {
    write!(io::stdout(), "{question}")?;
    io::stdout().flush()?;
    let line = io::stdin().lines().next().transpose()?;
    let answer = line.map(|line| line.trim_start_matches('\u{FEFF}').trim().to_owned());
    if answer.is_none() || !io::stdin().is_terminal() {
        say!("{}", visible(answer.as_deref().unwrap_or_default()))?;
    }
    Ok(answer)
}
