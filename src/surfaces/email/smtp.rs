//! Talking to the mail server.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use lettre::{
    Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::header::{ContentType, HeaderName, HeaderValue},
    transport::smtp::{
        self,
        authentication::{Credentials, Mechanism},
        extension::ClientId,
    },
};
use secrecy::ExposeSecret;
use url::Url;

use super::content::MailContent;
use crate::{
    model::domain::text::{joined, opening_words},
    services::{
        apis::{PlatformError, entra::AccessToken},
        clock::Clock,
        config::{SmtpOAuth, SmtpSettings},
    },
};

/// lettre's own timeout covers only connecting, so this one covers the whole exchange.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum MailError {
    #[error(transparent)]
    Smtp(#[from] smtp::Error),
    #[error(transparent)]
    SignIn(#[from] PlatformError),
    #[error("the mail server did not answer")]
    Silent,
    #[error("an address in [[people]] cannot take mail")]
    Address,
    #[error("smtp is no longer configured")]
    NotConfigured,
    #[error("a role look-up failed")]
    Lookup,
}

impl MailError {
    fn code(&self) -> Option<u16> {
        let Self::Smtp(error) = self else { return None };
        error.status().map(u16::from)
    }

    /// Whether the error is temporary.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Smtp(error) => !(error.is_permanent() || error.is_client() || error.is_tls()),
            Self::SignIn(error) => error.is_temporary(),
            Self::Silent | Self::Lookup => true,
            Self::Address | Self::NotConfigured => false,
        }
    }

    /// Whether the server refuses the sender and not the mailbox, which it marks with `5.7.`.
    fn refuses_sender(&self) -> bool {
        self.code().is_some() && self.to_string().contains("5.7.")
    }

    /// The server's words, and what to do about them.
    pub fn with_fix(&self) -> String {
        let words = self.to_string();
        let fix = match () {
            () if words.contains("5.7.30") || words.contains("5.7.139") => {
                "Microsoft 365 takes no password here; set [smtp.oauth], and allow SMTP AUTH for the mailbox"
            }
            () if words.contains("5.7.3 ") => {
                "give the app SMTP.SendAsApp, and register it in Exchange with access to the mailbox"
            }
            () if matches!(self, Self::Smtp(_) | Self::Silent) => "check smtp.url and smtp.from",
            () => return words,
        };
        format!("{words}; {fix}")
    }

    /// Whether retrying cannot help. Codes 550 to 553 usually mean that the mailbox is unusable.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Address | Self::NotConfigured)
            || (matches!(self.code(), Some(550..=553)) && !self.refuses_sender())
    }

    /// The error as the agent sees it, which must not name a recipient.
    pub fn summary(&self) -> String {
        match (self.code(), self) {
            (Some(code), _) if self.refuses_sender() => {
                let words = self.with_fix();
                let words = words.split_whitespace().filter(|word| !word.contains('@'));
                format!(
                    "the mail server answered {code}: {}",
                    opening_words(&joined(words, " "), 400)
                )
            }
            (Some(code), _) => format!("the mail server answered {code}"),
            (None, Self::Smtp(_)) => "the connection to the mail server failed".to_owned(),
            (None, other) => other.to_string(),
        }
    }
}

/// Keeps the access token between mails.
pub struct Sender {
    http: reqwest::Client,
    clock: Clock,
    /// With the settings that it is for, which a reload can replace.
    token: Mutex<Option<(Arc<SmtpOAuth>, Arc<AccessToken>)>>,
}

impl Sender {
    pub fn new(http: reqwest::Client, clock: Clock) -> Self {
        Self { http, clock, token: Mutex::default() }
    }

    pub(super) async fn send(
        &self,
        smtp: &SmtpSettings,
        to: &str,
        content: MailContent,
    ) -> Result<(), MailError> {
        let to: Address = to.parse().map_err(|_| MailError::Address)?;
        let id = format!("<{}@{}>", uuid::Uuid::now_v7(), smtp.from.email.domain());
        // This header prevents out-of-office replies.
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        let message = Message::builder()
            .from(smtp.from.clone())
            .to(to.into())
            .subject(content.subject)
            .message_id(Some(id))
            .raw_header(HeaderValue::new(automatic, "auto-generated".to_owned()))
            .header(ContentType::TEXT_PLAIN)
            .body(content.body)
            .map_err(|_| MailError::Address)?;
        in_time(self.transport(smtp).await?.send(message)).await.map(drop)
    }

    /// Connects and signs in, and sends nothing.
    pub async fn probe(&self, smtp: &SmtpSettings) -> Result<(), MailError> {
        let transport = self.transport(smtp).await?;
        in_time(transport.test_connection()).await?.then_some(()).ok_or(MailError::Silent)
    }

    async fn transport(
        &self,
        smtp: &SmtpSettings,
    ) -> Result<AsyncSmtpTransport<Tokio1Executor>, MailError> {
        let url = smtp.url.expose_secret();
        let mut transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url)?;
        // Google's relay refuses the greeting `[127.0.0.1]`, which is lettre's default.
        if Url::parse(url).is_ok_and(|url| url.path().len() <= 1) {
            transport = transport.hello_name(ClientId::Domain(smtp.from.email.domain().to_owned()));
        }
        if let Some(oauth) = &smtp.oauth {
            let token = self.token_for(oauth).get(&self.http, self.clock.now()).await?;
            let login = Credentials::new(smtp.from.email.to_string(), token.expose_secret().into());
            transport = transport.credentials(login).authentication(vec![Mechanism::Xoauth2]);
        }
        Ok(transport.build())
    }

    fn token_for(&self, oauth: &Arc<SmtpOAuth>) -> Arc<AccessToken> {
        let mut kept = self.token.lock().expect("never poisoned");
        kept.take_if(|(settings, _)| !Arc::ptr_eq(settings, oauth));
        let new = || (oauth.clone(), Arc::new(AccessToken::new(&oauth.app, oauth.resource)));
        kept.get_or_insert_with(new).1.clone()
    }
}

async fn in_time<T>(talk: impl Future<Output = Result<T, smtp::Error>>) -> Result<T, MailError> {
    Ok(tokio::time::timeout(TIMEOUT, talk).await.map_err(|_| MailError::Silent)??)
}
