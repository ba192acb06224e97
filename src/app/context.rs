//! The context beside a call: the earlier calls of its run, and how people last decided its tool.

use std::cmp::Reverse;

use super::{App, AppError, queries::Viewer};
use crate::model::domain::{
    call::{Call, Via},
    context::{CallContext, PastCall},
    id::RequestId,
    notice::Destination,
    part::Part,
    request::Request,
};

const EARLIER_CALLS: usize = 5;
const DECISIONS: usize = 3;

/// The most requests that are read for each list, however many of them the reader may not see.
const MAX_EXAMINED: usize = 60;
/// Requests read at a time. The first few are usually enough.
const BATCH: usize = EARLIER_CALLS + 1;

#[derive(Clone, Copy)]
pub enum ContextReader<'a> {
    /// A person, or an auditor's token.
    Viewer(&'a Viewer<'a>),
    /// Whoever is in a chat channel.
    Channel(&'a Destination),
}

impl App {
    /// `request` is the reader's [`Part`], and `call` one of its calls.
    pub async fn call_context(
        &self,
        request: &Request,
        call: &Call,
        reader: ContextReader<'_>,
    ) -> Result<CallContext, AppError> {
        // What a private call follows, and how its like was decided, would tell a channel about it.
        if matches!(reader, ContextReader::Channel(_)) && request.is_private_call(call) {
            return Ok(CallContext::default());
        }
        let mut earlier_calls = self.earlier_calls(request, reader).await?;
        let has_more = earlier_calls.len() > EARLIER_CALLS;
        earlier_calls.truncate(EARLIER_CALLS);
        let decisions = self.last_decisions(request, &call.tool, reader).await?;
        Ok(CallContext { earlier_calls, has_more, decisions })
    }

    /// Returns more calls than are shown, if there are more.
    async fn earlier_calls(
        &self,
        request: &Request,
        reader: ContextReader<'_>,
    ) -> Result<Vec<PastCall>, AppError> {
        let mut calls = Vec::new();
        for ids in self.store.earlier_in_run(request, MAX_EXAMINED).await?.chunks(BATCH) {
            // Only those who may see every call of a request may learn which run it belongs to.
            for part in self.parts(ids, reader).await?.iter().filter(|part| part.is_whole()) {
                let shown = part.calls.iter().rev().filter(|call| reader.is_shown(part, call));
                calls.extend(shown.take(EARLIER_CALLS + 1).map(|call| PastCall {
                    request: part.id.clone(),
                    at: part.created_at,
                    call: call.clone(),
                }));
            }
            if calls.len() > EARLIER_CALLS {
                break;
            }
        }
        Ok(calls)
    }

    async fn last_decisions(
        &self,
        request: &Request,
        tool: &str,
        reader: ContextReader<'_>,
    ) -> Result<Vec<PastCall>, AppError> {
        let mut decisions: Vec<PastCall> = Vec::new();
        for ids in self.store.last_decided(request, tool, MAX_EXAMINED).await?.chunks(BATCH) {
            for part in self.parts(ids, reader).await? {
                for call in &part.calls {
                    if let Some(decision) = call.state.settlement()
                        && decision.via == Via::Person
                        && call.tool.eq_ignore_ascii_case(tool)
                        && reader.is_shown(&part, call)
                        // One click can decide fifty calls, and is listed once.
                        && !decisions.iter().any(|it| {
                            it.request == part.id
                                && it.at == decision.at
                                && it.call.result_phrase() == call.result_phrase()
                        })
                    {
                        let request = part.id.clone();
                        decisions.push(PastCall { request, at: decision.at, call: call.clone() });
                    }
                }
            }
            if decisions.len() >= DECISIONS {
                break;
            }
        }
        decisions.sort_by_key(|decision| Reverse(decision.at));
        decisions.truncate(DECISIONS);
        Ok(decisions)
    }

    /// What the reader may see of these requests, newest first.
    async fn parts(
        &self,
        ids: &[RequestId],
        reader: ContextReader<'_>,
    ) -> Result<Vec<Part>, AppError> {
        let config = self.config();
        let mut requests = self.store.requests_by_id(&ids.iter().collect()).await?;
        requests.sort_by(|one, other| other.id.cmp(&one.id));
        let parts = requests.into_iter().filter_map(|mut request| match reader {
            ContextReader::Viewer(viewer) => viewer.part(request),
            ContextReader::Channel(_) => {
                config.prepare_request(&mut request);
                Part::whole(request).open_to_all()
            }
        });
        Ok(parts.collect())
    }
}

impl ContextReader<'_> {
    /// A channel is not told of a call that was sent only to other channels.
    fn is_shown(self, part: &Part, call: &Call) -> bool {
        match self {
            Self::Viewer(_) => true,
            Self::Channel(channel) => {
                let sent_to = part.destinations_of(call);
                sent_to.is_empty() || sent_to.contains(channel)
            }
        }
    }
}
