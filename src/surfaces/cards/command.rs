//! The chat commands and their answers. Answers stay in the chat's history, so they hide private
//! calls as cards do.

use url::Url;

use super::{
    Block, Card, Console, Span, Style, Verb,
    arguments::preview,
    button,
    call::{CallView, identifier, public_asker},
    card_link, line, plain, strong,
};
use crate::model::{
    domain::{
        grant::{Grant, Offer},
        named::named_enum,
        part::Part,
        person::Person,
        presentation::{Formats, Presentation},
        text::excerpt,
    },
    policy::Policy,
};

const NAME_BYTES: usize = 100;

named_enum! {
    Command {
        Pending = "pending", Grants = "grants", Freeze = "freeze", Unfreeze = "unfreeze",
        Login = "login", Whoami = "whoami", Help = "help"
    }
}

impl Command {
    /// Returns the command and the words after it. Anything but a command asks for help.
    pub fn read(text: &str) -> (Self, &str) {
        let text = text.trim().trim_start_matches('/');
        let (name, words) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        match name.parse() {
            Ok(command @ (Self::Freeze | Self::Unfreeze)) => (command, words.trim()),
            Ok(command) if words.is_empty() => (command, ""),
            Ok(_) | Err(_) => (Self::Help, ""),
        }
    }

    fn purpose(self) -> &'static str {
        match self {
            Self::Pending => "shows the requests that wait for you",
            Self::Grants => "shows the standing approvals that you can revoke",
            Self::Freeze => "shows what is frozen or, given a reason, freezes calls",
            Self::Unfreeze => "lifts the freeze whose id you give",
            Self::Login => "shows a one-time link that signs you in to the console",
            Self::Whoami => "shows who sayso takes you for, with your tier and groups",
            Self::Help => "shows this list",
        }
    }
}

impl Card {
    pub fn saying(words: &str) -> Self {
        Self { headline: words.to_owned(), blocks: vec![line(words)] }
    }

    pub fn help() -> Self {
        let entry = |command: &Command| {
            let purpose = plain(format!(" {}.", command.purpose()));
            Block::Line(vec![Span::Code(command.to_string()), purpose])
        };
        Self::headed("What you can ask sayso", Command::ALL.iter().map(entry).collect())
    }

    /// `obstacles` are sentences on what may have cost the person a role.
    pub fn whoami(person: &Person, obstacles: &[String]) -> Self {
        let fact = |name, value: &str| Block::Line(vec![strong(name), plain(excerpt(value, 1000))]);
        let mut blocks = vec![fact("Known as: ", &person.actor)];
        blocks.extend(obstacles.iter().map(|words| line(excerpt(words, 1000))));
        let Some(tier) = &person.tier else {
            blocks.push(line("An administrator can add you."));
            return Self::headed("You have no role in sayso", blocks);
        };
        blocks.push(fact("Tier: ", &tier.name));
        let groups = person.groups.join(", ");
        blocks.push(fact("Groups: ", if groups.is_empty() { "none" } else { &groups }));
        Self::headed("Your role in sayso", blocks)
    }

    /// Each request comes with the link to its card.
    pub fn inbox(requests: &[(Part, Option<Url>)], has_more: bool, console: Console) -> Self {
        if requests.is_empty() && !has_more {
            return Self::headed("Nothing waits for you", Vec::new());
        }
        let mut blocks: Vec<Block> = requests
            .iter()
            .flat_map(|(request, card)| waiting(request, card.as_ref(), console))
            .collect();
        blocks.extend(console.inbox().into_iter().flat_map(|link| [Block::Divider, link]));
        let more = "More may be waiting. Decide these and ask again, or use sayso review.";
        blocks.extend(has_more.then(|| Block::Footer(more.to_owned())));
        Self::headed("Waiting for you, oldest first", blocks)
    }

    pub fn grants(grants: &[Grant], has_more: bool, policy: &Policy) -> Self {
        if grants.is_empty() && !has_more {
            return Self::headed("There is no grant that you can revoke", Vec::new());
        }
        let mut blocks: Vec<Block> =
            grants.iter().flat_map(|grant| standing(grant, &policy.formats(&grant.tool))).collect();
        let more = "There are more, which sayso grants lists.";
        blocks.extend(has_more.then(|| Block::Footer(more.to_owned())));
        Self::headed("Grants that you can revoke, newest first", blocks)
    }
}

/// This shows only a preview, so it offers Details and no Approve button.
pub(super) fn waiting(request: &Part, card: Option<&Url>, console: Console) -> Vec<Block> {
    let view = CallView::public(request).next().expect("a part has a call");
    let (name, buttons) = match request.calls.len() {
        1 => (view.heading(NAME_BYTES), view.listed_buttons()),
        count => (
            vec![strong(format!("{count} calls"))],
            vec![view.button("All calls", Style::Primary, Verb::List(0))],
        ),
    };
    let mut blocks = vec![Block::Divider, Block::Line(name), Block::Line(public_asker(request))];
    if request.calls.len() == 1 && !view.is_redacted {
        blocks.extend(preview(&view.call.presentation()));
    }
    blocks.push(Block::Line(vec![strong("Expires: "), Span::Time(request.expires_at)]));
    let approval_link =
        if request.calls.len() == 1 { console.approval_link(request, view.call) } else { None };
    blocks.extend(approval_link.or_else(|| console.request(request)));
    blocks.extend(card_link(card));
    blocks.push(Block::Buttons(buttons));
    blocks
}

fn standing(grant: &Grant, formats: &Formats) -> Vec<Block> {
    let arguments = grant.arguments.as_ref().filter(|_| !grant.is_private).map(|all| all.parse());
    let title = arguments.as_ref().and_then(|arguments| formats.title(arguments));
    let title = title.into_iter().flat_map(|it| [strong(excerpt(&it, NAME_BYTES)), plain(" · ")]);
    let name = if grant.is_private {
        strong("a private call")
    } else {
        identifier(&grant.tool, NAME_BYTES)
    };
    let covers = plain(format!(": {}", Offer(grant.term, grant.scope()).describe()));
    let mut limits = vec![plain("Agent "), strong(&grant.agent)];
    let mut blocks = vec![Block::Divider, Block::Line(title.chain([name, covers]).collect())];
    if !grant.is_private {
        let named = [
            (", for ", &grant.requested_by),
            (", tenant ", &grant.tenant),
            (", conversation ", &grant.thread),
            (", program ", &grant.program_names()),
            (", in ", &grant.folders.cwd),
        ];
        for (lead, value) in named {
            let spans = |value: &String| [plain(lead), identifier(value, NAME_BYTES)];
            limits.extend(value.iter().flat_map(spans));
        }
    }
    blocks.push(Block::Line(limits));
    blocks.extend(arguments.iter().flat_map(|all| preview(&Presentation::of(all, formats))));
    let mut given = vec![plain(format!("Given by {}, ", grant.giver.actor))];
    given.push(Span::Time(grant.created_at));
    given.extend(grant.expires_at.into_iter().flat_map(|end| [plain(". Ends "), Span::Time(end)]));
    let revoke = button(&grant.request, "Revoke", Style::Danger, Verb::Revoke(grant.id.clone()));
    blocks.extend([Block::Line(given), Block::Buttons(vec![revoke])]);
    blocks
}
