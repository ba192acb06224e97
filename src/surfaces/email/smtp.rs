//! Talking to the mail server.

use std::time::Duration;

use lettre::{
    Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::header::{ContentType, HeaderName, HeaderValue},
    transport::smtp,
};
use secrecy::ExposeSecret;

use super::content::MailContent;
use crate::services::config::SmtpSettings;

/// lettre's own timeout covers only connecting, so this one covers the whole exchange.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum MailError {
    #[error(transparent)]
    Smtp(#[from] smtp::Error),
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
            Self::Silent | Self::Lookup => true,
            Self::Address | Self::NotConfigured => false,
        }
    }

    /// Whether retrying cannot help. Codes 550 to 553 mean that the mailbox is unusable.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Address | Self::NotConfigured)
            || matches!(self.code(), Some(550..=553))
    }

    /// The error as the agent sees it. The server's own text is left out, because it may name the
    /// recipient.
    pub fn summary(&self) -> String {
        match (self.code(), self) {
            (Some(code), _) => format!("the mail server answered {code}"),
            (None, Self::Smtp(_)) => "the connection to the mail server failed".to_owned(),
            (None, other) => other.to_string(),
        }
    }
}

pub(super) async fn send(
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
    in_time(transport(smtp)?.send(message)).await.map(drop)
}

/// Connects and signs in, and sends nothing.
pub async fn probe(smtp: &SmtpSettings) -> Result<(), MailError> {
    in_time(transport(smtp)?.test_connection()).await?.then_some(()).ok_or(MailError::Silent)
}

fn transport(smtp: &SmtpSettings) -> Result<AsyncSmtpTransport<Tokio1Executor>, MailError> {
    Ok(AsyncSmtpTransport::<Tokio1Executor>::from_url(smtp.url.expose_secret())?.build())
}

async fn in_time<T>(talk: impl Future<Output = Result<T, smtp::Error>>) -> Result<T, MailError> {
    Ok(tokio::time::timeout(TIMEOUT, talk).await.map_err(|_| MailError::Silent)??)
}
