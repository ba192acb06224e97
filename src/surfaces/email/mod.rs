//! Tells the people who may decide, by email. One job finds who is owed mail about a request, and
//! another sends one person all that they are owed.

mod content;
mod smtp;

use std::{sync::Arc, time::Duration};

use tokio::sync::Semaphore;

pub use self::smtp::Sender;
use self::{content::Digest, smtp::MailError};
use crate::{
    app::{App, AppError, Visibility},
    model::domain::{
        id::RequestId,
        notice::{Destination, Notice, NoticeStatus},
        part::Part,
        person::{Identity, Person, Surface},
        request::Request,
        text::excerpt,
    },
    services::{
        config::Config,
        jobs::{JobResult, Next, backoff},
        store::{MailResult, QueuedMail},
    },
};

/// After a mail, whatever else comes for that person in this time goes into one digest.
const DIGEST_WINDOW: Duration = Duration::from_secs(60);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
/// Microsoft 365 accepts this many connections from one sender at a time.
const CONNECTIONS: usize = 3;
const REQUESTS_PER_READ: usize = 100;

pub struct Mailer {
    app: Arc<App>,
    sender: Sender,
    connections: Semaphore,
}

impl Mailer {
    pub fn new(app: Arc<App>, http: reqwest::Client) -> Self {
        let sender = Sender::new(http, app.clock.clone());
        Self { app, sender, connections: Semaphore::new(CONNECTIONS) }
    }

    /// Runs whenever the request changes, since that can change who may decide.
    pub async fn address(&self, id: &RequestId) -> anyhow::Result<JobResult> {
        let request = self.app.request(Visibility::All, id).await?;
        let config = self.app.config();
        let mut people = Vec::new();
        if request.is_pending() {
            for email in config.people.by_email.keys() {
                // A person whose look-up fails is included, and is looked up again before their mail is
                // sent.
                let person = self.person(email).await.ok();
                if person.is_none_or(|person| owed_part(&request, &person).is_some()) {
                    people.push(email);
                }
            }
        }
        let email = Destination::email();
        if !people.is_empty() {
            self.app.queue_mail(&request, &people).await?;
        } else if request.notice(&email).is_none() {
            let error = request.is_pending().then(|| "nobody in [[people]] may decide".to_owned());
            let status = if error.is_some() { NoticeStatus::Failed } else { NoticeStatus::None };
            let notice = Notice { status, error, ..request.notice_or_new(&email) };
            self.app.save_notice(id, notice).await?;
        }
        Ok(JobResult::default())
    }

    pub async fn write_to(&self, email: &str, failures: u32) -> anyhow::Result<JobResult> {
        // Wait for a connection first, so that the mail is built from the current state.
        let _connection = self.connections.acquire().await?;
        let config = self.app.config();
        let owed = self.app.queued_mail(email).await?;
        if owed.is_empty() {
            return Ok(JobResult::default());
        }
        let Ok(person) = self.person(email).await else {
            let ids = Vec::from_iter(owed.into_iter().map(|mail| mail.id));
            return self.fail(email, &ids, MailError::Lookup, failures).await;
        };
        let (digest, ids) = self.gather(&owed, &person, &config).await?;
        let Some(content) = digest.content(&config) else { return Ok(JobResult::default()) };
        let sent = match &config.smtp {
            Some(settings) => self.sender.send(settings, email, content).await,
            None => Err(MailError::NotConfigured),
        };
        if let Err(error) = sent {
            return self.fail(email, &ids, error, failures).await;
        }
        self.app.record_mail(&ids, &closed(NoticeStatus::Posted)).await?;
        Ok(JobResult { next: Next::Done, pause: DIGEST_WINDOW })
    }

    /// Drops the mail about requests that no longer wait for the person, and returns the rest's ids.
    async fn gather(
        &self,
        owed: &[QueuedMail],
        person: &Person,
        config: &Config,
    ) -> anyhow::Result<(Digest, Vec<String>)> {
        let mut digest = Digest::default();
        let mut wanted = Vec::new();
        let mut needless = Vec::new();
        let by_request = Vec::from_iter(owed.chunk_by(|a, b| a.request == b.request));
        for some in by_request.chunks(REQUESTS_PER_READ) {
            let ids = some.iter().map(|rounds| &rounds[0].request).collect();
            let requests = self.app.requests_to_mail(config, &ids).await?;
            for rounds in some {
                let ids = rounds.iter().map(|mail| mail.id.clone());
                let request = requests.iter().find(|request| request.id == rounds[0].request);
                match request.and_then(|request| owed_part(request, person)) {
                    Some(part) => {
                        digest.add(&part, config);
                        wanted.extend(ids);
                    }
                    None => needless.extend(ids),
                }
            }
        }
        self.app.record_mail(&needless, &closed(NoticeStatus::None)).await?;
        Ok((digest, wanted))
    }

    async fn fail(
        &self,
        email: &str,
        ids: &[String],
        error: MailError,
        failures: u32,
    ) -> anyhow::Result<JobResult> {
        tracing::warn!("could not mail {email}: {}", excerpt(&error.with_fix(), 600));
        let result = MailResult {
            status: if error.is_temporary() { NoticeStatus::Pending } else { NoticeStatus::Failed },
            error: Some(error.summary()),
            is_still_owed: !error.is_final(),
        };
        self.app.record_mail(ids, &result).await?;
        // A new request makes this job due at once, so only pausing the lane keeps retries off the
        // mail server.
        let pause = if error.is_temporary() { Duration::from_secs(1) } else { DIGEST_WINDOW };
        let retry = Next::After(backoff(failures, LONGEST_BACKOFF));
        Ok(JobResult { next: if result.is_still_owed { retry } else { Next::Done }, pause })
    }

    async fn person(&self, email: &str) -> Result<Person, AppError> {
        self.app.resolve(&Identity::new(Surface::Console, email)).await
    }
}

/// The mailed calls that the person may see, if one of them waits for their vote.
fn owed_part(request: &Request, person: &Person) -> Option<Part> {
    if !request.waits_for(person) {
        return None;
    }
    let part = Part::whole(request.clone()).sent_to(&Destination::email())?.seen_by(person)?;
    part.waits_for(person).then_some(part)
}

fn closed(status: NoticeStatus) -> MailResult {
    MailResult { status, error: None, is_still_owed: false }
}
