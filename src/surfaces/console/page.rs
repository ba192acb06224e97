//! What all pages share: the layout's data, text helpers, paging and error pages.

use askama::Template;
use axum::response::{Html, IntoResponse, Redirect, Response};
use http::{StatusCode, header::SET_COOKIE};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{assets, visitor::Visitor};
use crate::{
    app::AppError,
    model::{
        domain::{refusal::Refusal, text::visible},
        wire::Paging,
    },
    services::{config::Config, store::StoreError},
    surfaces::http::{Problem, parse_query},
};

pub type PageResult = Result<Response, PageError>;

/// The address and name of each part of the console.
const SECTIONS: &[(&str, &str)] = &[
    ("./", "Inbox"),
    ("requests", "Requests"),
    ("grants", "Grants"),
    ("deliveries", "Deliveries"),
    ("audit", "Audit log"),
    ("insights", "Insights"),
    ("policy", "Policy"),
    ("tools", "Tools"),
    ("freezes", "Freezes"),
];

/// The data of `base.html`. Links are relative to `root`, so that `public_url` may have a path.
pub struct Frame {
    pub title: String,
    pub root: String,
    /// This page, relative to `root`.
    pub here: String,
    pub account: Option<Account>,
    pub notices: Vec<Notice>,
    /// What is frozen or only observed. Every page says so for as long as it lasts.
    pub alerts: Vec<Notice>,
}

pub struct Account {
    pub email: String,
    pub tier: String,
    /// The CSRF token, which every form must carry.
    pub token: String,
}

/// A sentence at the top of a page.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    pub is_fault: bool,
    pub words: String,
    /// The label and address of a link that follows the words.
    pub link: Option<(String, String)>,
}

impl Notice {
    pub fn done(words: &str) -> Self {
        Self { is_fault: false, words: name(words), link: None }
    }

    pub fn fault(words: &str) -> Self {
        Self { is_fault: true, ..Self::done(words) }
    }

    /// `to` is relative to the console's root.
    pub fn linking(self, label: &str, to: &str) -> Self {
        Self { link: Some((label.to_owned(), to.to_owned())), ..self }
    }
}

impl Frame {
    pub fn bare(config: &Config, title: &str) -> Self {
        Self {
            title: title.to_owned(),
            root: root(config),
            here: String::new(),
            account: None,
            notices: Vec::new(),
            alerts: Vec::new(),
        }
    }

    pub fn saying(mut self, words: impl Into<String>) -> Self {
        self.notices.push(Notice::done(&words.into()));
        self
    }

    pub fn warning(mut self, words: &str) -> Self {
        self.notices.push(Notice::fault(words));
        self
    }

    /// The path and name of each section, and whether this page belongs to it.
    pub fn sections(&self) -> Vec<(&'static str, &'static str, bool)> {
        let first = self.here.split(['/', '?']).next().filter(|name| !name.is_empty());
        SECTIONS.iter().map(|&(path, name)| (path, name, path == first.unwrap_or("./"))).collect()
    }

    pub fn token(&self) -> &str {
        self.account.as_ref().map_or("", |account| &account.token)
    }

    pub fn assets(&self) -> &str {
        &assets::VERSION
    }
}

pub fn root(config: &Config) -> String {
    config.public_url.as_ref().map_or("/", |url| url.path()).to_owned()
}

pub fn draw(template: &impl Template) -> PageResult {
    draw_with(StatusCode::OK, template)
}

pub fn draw_with(status: StatusCode, template: &impl Template) -> PageResult {
    let html = template
        .render()
        .map_err(|error| PageError::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok((status, Html(html)).into_response())
}

/// `to` is relative to the console's root.
pub fn redirect(config: &Config, to: &str) -> Response {
    Redirect::to(&format!("{}{to}", root(config))).into_response()
}

/// Redirects, and the page at `to` shows the notices once, in this session only. A form that
/// changes something answers with this, so that a reload does not send the form again.
pub fn redirect_saying(
    visitor: &Visitor,
    to: &str,
    notices: impl IntoIterator<Item = Notice>,
) -> Response {
    let cookie = visitor.message_cookie(to, notices.into_iter().collect());
    ([(SET_COOKIE, cookie)], redirect(&visitor.config, to)).into_response()
}

/// Blank fields are dropped, because a form sends them too and they mean "any".
pub fn read_query<T: DeserializeOwned>(query: &str) -> Result<T, PageError> {
    let pairs = url::form_urlencoded::parse(query.as_bytes());
    let filled = pairs.filter(|(_, value)| !value.trim().is_empty());
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(filled.map(|(key, value)| (key, value.trim().to_owned())));
    Ok(parse_query(&query.finish())?)
}

/// Makes untrusted text safe to read on one line.
pub fn name(text: &str) -> String {
    visible(text).into_owned()
}

/// An error that is shown as a page of its own. The middleware in `guard` has it drawn.
#[derive(Clone)]
pub struct PageError {
    pub status: StatusCode,
    pub words: String,
}

impl PageError {
    pub fn new(status: StatusCode, words: impl ToString) -> Self {
        Self { status, words: words.to_string() }
    }
}

impl From<Problem> for PageError {
    fn from(problem: Problem) -> Self {
        Self { status: problem.status, words: problem.detail }
    }
}

impl From<AppError> for PageError {
    fn from(failure: AppError) -> Self {
        Problem::from(failure).into()
    }
}

impl From<Refusal> for PageError {
    fn from(refusal: Refusal) -> Self {
        AppError::from(refusal).into()
    }
}

impl From<StoreError> for PageError {
    fn from(error: StoreError) -> Self {
        Problem::from(error).into()
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

pub const ROWS: usize = 50;

pub struct Paged<Filter>(pub Filter, pub Paging);

impl<Filter: DeserializeOwned> Paged<Filter> {
    pub fn read(visitor: &Visitor) -> Result<Self, PageError> {
        let Paging { cursor, .. } = read_query(visitor.query())?;
        let paging = Paging { limit: Some(ROWS), cursor, order: None };
        Ok(Self(read_query(&filter_query(visitor))?, paging))
    }
}

/// The query string without its cursor.
pub fn filter_query(visitor: &Visitor) -> String {
    let pairs =
        visitor.query().split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("cursor="));
    Vec::from_iter(pairs).join("&")
}

/// This page's address, with the same filter and another cursor.
pub fn next_page(visitor: &Visitor, cursor: Option<String>) -> Option<String> {
    let mut query = url::form_urlencoded::Serializer::new(filter_query(visitor));
    let query = query.append_pair("cursor", &cursor?).finish();
    Some(format!("{}?{query}", visitor.here.split('?').next()?))
}

/// The configured agent's own spelling, if it has this name in another letter case.
pub fn agent_name(config: &Config, typed: String) -> String {
    let mut same = config.agents.keys().filter(|name| name.eq_ignore_ascii_case(&typed));
    same.next().filter(|_| !config.agents.contains_key(&typed)).cloned().unwrap_or(typed)
}

/// Each agent, and whether it is the chosen one. An address can still name a removed agent.
pub fn agent_choices(config: &Config, chosen: Option<&String>) -> Vec<(String, bool)> {
    let removed = chosen.filter(|chosen| !config.agents.contains_key(*chosen));
    config.agents.keys().chain(removed).map(|it| (name(it), chosen == Some(it))).collect()
}
