//! Claiming an approved call, and reporting what became of it.

use std::hash::{BuildHasher, RandomState};

use tokio::sync::{Mutex, MutexGuard};

use crate::{
    app::{App, AppError, Visibility},
    model::{
        domain::{
            call::Call, id::RequestId, json::RawJson, refusal::Refusal, request::Request,
            stop::Stop,
        },
        signing::receipt::{LIFETIME_SECONDS, Receipt},
        wire::claim::{Claim, Claimed, OutcomeReport, ResumeClaim},
    },
    services::config::Config,
};

const LOCKS: usize = 1024;

/// Lets the claims of one batch take turns. Side by side, each would make all the others start again.
pub struct ClaimLocks(RandomState, Vec<Mutex<()>>);

impl Default for ClaimLocks {
    fn default() -> Self {
        Self(RandomState::new(), (0..LOCKS).map(|_| Mutex::default()).collect())
    }
}

impl ClaimLocks {
    async fn lock(&self, id: &RequestId) -> MutexGuard<'_, ()> {
        self.1[self.0.hash_one(id) as usize % LOCKS].lock().await
    }
}

impl App {
    /// The receipt is signed only once the claim is committed.
    pub async fn claim(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        claim: &Claim,
    ) -> Result<Claimed, AppError> {
        let _turn = self.claim_locks.lock(id).await;
        let stop = self.stop_covering(visibility, id).await?;
        let stop = stop.as_ref();
        let (request, position) = self
            .hand_over(visibility, id, |draft| draft.claim(&claim.call, &claim.claimant, stop))
            .await?;
        let payload = request.payload.as_ref().ok_or(Refusal::Erased)?;
        #[expect(clippy::disallowed_methods, reason = "the agent runs the call with these")]
        let arguments = payload.expose().calls[position].arguments.clone();
        let config = self.config();
        let receipt = (config.signing_keys.first())
            .map(|key| self.receipt(&config, &request, position, &arguments).sign(key));
        Ok(Claimed { arguments, receipt })
    }

    /// A stop does not change a received approval, so a claim looks it up separately.
    pub(super) async fn stop_covering(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
    ) -> Result<Option<Stop>, AppError> {
        let stops = self.store.stops_covering(&self.load(visibility, id).await?).await?;
        Ok(stops.into_values().next())
    }

    pub async fn claim_resume(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        claim: &ResumeClaim,
    ) -> Result<(), AppError> {
        let _turn = self.claim_locks.lock(id).await;
        self.update(visibility, id, |draft| draft.claim_resume(&claim.claimant)).await?;
        Ok(())
    }

    pub async fn report(
        &self,
        visibility: Visibility<'_>,
        id: &RequestId,
        OutcomeReport { call, status, detail }: &OutcomeReport,
    ) -> Result<(), AppError> {
        let _turn = self.claim_locks.lock(id).await;
        self.update(visibility, id, |draft| draft.report(call, *status, detail.as_deref())).await?;
        Ok(())
    }

    fn receipt(
        &self,
        config: &Config,
        request: &Request,
        position: usize,
        arguments: &RawJson,
    ) -> Receipt {
        let Call { id, tool, state, .. } = &request.calls[position];
        let settlement = state.settlement().expect("a claimed call was approved");
        let public_url = config.public_url.as_ref();
        let now = self.clock.now().seconds();
        Receipt {
            iss: public_url.map_or("sayso", |url| url.as_str().trim_end_matches('/')).to_owned(),
            jti: format!("{}-{position}", request.id),
            iat: now,
            exp: now + LIFETIME_SECONDS,
            agent: request.agent.clone(),
            tenant: request.tenant().map(str::to_owned),
            request: request.id.clone(),
            call: id.clone(),
            tool: tool.clone(),
            arguments: arguments.text().to_owned(),
            via: settlement.via,
            by: settlement.by.clone(),
        }
    }
}
