//! Links from chat to the console.

use url::Url;

use super::{Block, Card, Span, line, plain, strong};
use crate::{
    model::domain::{
        call::Call, person::Surface, request::Request, session::SessionKind, time::format_duration,
    },
    services::config::Config,
};

/// Builds links to the console. There are none without `public_url`, since the listening address
/// may be unreachable for the reader.
#[derive(Clone, Copy)]
pub struct Console<'a>(Option<&'a Config>);

impl<'a> Console<'a> {
    pub fn of(config: &'a Config) -> Self {
        Self(config.public_url.as_ref().map(|_| config))
    }

    pub(super) fn inbox(self) -> Option<Block> {
        Some(Block::Line(vec![link("Open your inbox in the console", &self.0?.console_url(&[]))]))
    }

    pub(super) fn inbox_of(self, agent: &str) -> Option<Block> {
        let mut url = self.0?.console_url(&[]);
        url.query_pairs_mut().append_pair("agent", agent);
        Some(Block::Line(vec![link("Review them in the console", &url)]))
    }

    pub(super) fn request(self, request: &Request) -> Option<Block> {
        Some(Block::Line(vec![self.page(request, "Open in the console")?]))
    }

    /// A link for a waiting call that can be approved in the console but not in chat.
    pub fn approval_link(self, request: &Request, call: &Call) -> Option<Block> {
        let terms = request.requirement(call)?;
        let takes =
            |surfaces: [Surface; 2]| surfaces.into_iter().any(|one| terms.allows_surface(one));
        if takes([Surface::Slack, Surface::Teams]) || !takes([Surface::Console, Surface::Sso]) {
            return None;
        }
        let way = self.page(request, "Approve it in the console")?;
        Some(Block::Line(vec![strong("This call cannot be approved in chat. "), way]))
    }

    fn page(self, request: &Request, label: &'static str) -> Option<Span> {
        Some(link(label, &self.0?.console_url(&["requests", request.id.as_str()])))
    }
}

impl Card {
    /// The link stays out of the headline, which notifications show and Slack unfurls.
    pub fn sign_in(email: &str, url: &Url) -> Self {
        let lifetime = format_duration(SessionKind::Link.lifetime());
        let blocks = vec![
            Block::Line(vec![link("Sign in to the console", url), plain(format!(" as {email}"))]),
            line(format!("It works once, within {lifetime}. Whoever opens it acts as you.")),
        ];
        Self::headed("Your sign-in link", blocks)
    }
}

fn link(label: &'static str, url: &Url) -> Span {
    Span::Link { label: label.to_owned(), url: url.to_string() }
}
