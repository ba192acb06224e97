//! The signed-in person. A page reaches the use cases only through [`Visitor`] or [`Posted`].

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use axum::{
    body::Body,
    extract::{FromRequest, FromRequestParts, Request},
    response::{IntoResponse, Response},
};
use http::{HeaderValue, StatusCode, request::Parts};
use subtle::ConstantTimeEq;
use tokio::sync::{Mutex, MutexGuard};

use super::{
    alerts,
    cookies::{SESSION_COOKIE, read_cookie},
    errors, message,
    page::{self, Account, Frame, Notice, PageError},
};
use crate::{
    app::{Actor, App, Visibility, queries::Viewer},
    model::{
        domain::{id::RequestId, person::Person, session::SessionKind},
        signing,
    },
    services::config::Config,
    surfaces::http::read_body,
};

/// This limit is above the number of fields in any of our forms.
const MAX_FIELDS: usize = 1000;
const TURNS: usize = 256;

pub struct Visitor {
    pub app: Arc<App>,
    pub config: Arc<Config>,
    /// The person, with the role that they hold now.
    pub person: Person,
    /// The path and query asked for, relative to the console's root.
    pub here: String,
    secret: String,
    /// What the form that led here has to say.
    notices: Vec<Notice>,
}

impl FromRequestParts<Arc<App>> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let config = app.config();
        let here = address(parts);
        match Self::find(app, parts).await {
            Ok(Some(visitor)) if visitor.person.tier.is_none() => Err(errors::no_tier(&visitor)),
            Ok(Some(visitor)) => Ok(visitor),
            Ok(None) if here.is_empty() => Err(page::redirect(&config, "login")),
            Ok(None) => {
                let next = serde_urlencoded::to_string([("next", here)]).unwrap_or_default();
                Err(page::redirect(&config, &format!("login?{next}")))
            }
            Err(error) => Err(error.into_response()),
        }
    }
}

impl Visitor {
    /// The size of an edit of the largest allowed call, if every byte is percent-encoded.
    pub fn max_edit_bytes(&self) -> usize {
        3 * self.config.limits.body_bytes.get() as usize
    }

    /// One person's forms about one request run one at a time, so the second sees the first's work.
    pub async fn take_turn(&self, request: &RequestId) -> MutexGuard<'static, ()> {
        static LOCKS: [Mutex<()>; TURNS] = [const { Mutex::const_new(()) }; TURNS];
        let mut hasher = DefaultHasher::new();
        (&self.person.actor, request.as_str()).hash(&mut hasher);
        LOCKS[hasher.finish() as usize % TURNS].lock().await
    }

    /// Whoever is signed in, even without a tier.
    pub async fn find(app: &Arc<App>, request: &Parts) -> Result<Option<Self>, PageError> {
        let config = app.config();
        let Some(secret) = read_cookie(&config, &request.headers, SESSION_COOKIE) else {
            return Ok(None);
        };
        let Some(session) = app.session(SessionKind::Browser, &secret).await? else {
            return Ok(None);
        };
        let person = app.resolve(&session.identity(app.clock.now())).await?;
        let here = address(request).to_owned();
        let notices = message::read(&config, request, &secret);
        Ok(Some(Self { app: app.clone(), config, person, here, secret, notices }))
    }

    pub fn actor(&self) -> Actor<'static> {
        Actor {
            identity: self.person.identity.clone(),
            conversation: None,
            visibility: Visibility::All,
        }
    }

    pub fn viewer(&self) -> Viewer<'static> {
        Viewer {
            visibility: Visibility::All,
            person: Some(self.person.clone()),
            config: self.config.clone(),
        }
    }

    pub fn query(&self) -> &str {
        self.here.split_once('?').map_or("", |(_, query)| query)
    }

    pub fn frame(&self, title: &str) -> Frame {
        let account = Account {
            email: self.person.actor.clone(),
            tier: self.person.tier.as_ref().map(|tier| tier.name.clone()).unwrap_or_default(),
            token: self.token(),
        };
        Frame {
            here: self.here.clone(),
            account: Some(account),
            notices: self.notices.clone(),
            alerts: alerts::all(self),
            ..Frame::bare(&self.config, title)
        }
    }

    pub fn message_cookie(&self, to: &str, notices: Vec<Notice>) -> HeaderValue {
        message::write(&self.config, &self.secret, to, notices)
    }

    pub fn token(&self) -> String {
        form_token(&self.secret)
    }
}

fn address(request: &Parts) -> &str {
    request.uri.path_and_query().map_or("", |it| it.as_str().trim_start_matches('/'))
}

fn form_token(secret: &str) -> String {
    signing::hex_hmac(secret, "form")
}

/// A posted form whose CSRF token matches the visitor's session.
pub struct Posted(pub Visitor, pub Fields);

pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub async fn read(body: Body, limit: usize) -> Result<Self, PageError> {
        let body = read_body(body, limit).await?;
        Ok(Self(url::form_urlencoded::parse(&body).into_owned().take(MAX_FIELDS).collect()))
    }

    /// Checks that the form was drawn for the session that has this secret.
    pub fn check_token(&self, secret: &str) -> Result<(), PageError> {
        let token = self.get("token").unwrap_or_default();
        if bool::from(token.as_bytes().ct_eq(form_token(secret).as_bytes())) {
            return Ok(());
        }
        let words = "This form belongs to another sign-in. Go back, reload the page and try again.";
        Err(PageError::new(StatusCode::FORBIDDEN, words))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// What a field holds, to show it again.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// `None` for a field that was left blank.
    pub fn filled(&self, name: &str) -> Option<&str> {
        self.get(name).map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

impl FromRequest<Arc<App>> for Posted {
    type Rejection = Response;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let visitor = Visitor::from_request_parts(&mut parts, app).await?;
        let limit = visitor.max_edit_bytes() + (64 << 10);
        let fields = Fields::read(body, limit).await.map_err(IntoResponse::into_response)?;
        fields.check_token(&visitor.secret).map_err(IntoResponse::into_response)?;
        Ok(Self(visitor, fields))
    }
}
