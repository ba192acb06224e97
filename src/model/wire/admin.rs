//! What operators and auditors send and receive.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::{IntoParams, ToSchema};

use crate::model::domain::{
    audit::{AuditRow, Event, Flaw},
    delivery::DeliveryStatus,
    grant::Term,
    id::{CallId, RequestId},
    json::RawJson,
    named::named_enum,
    request::{Request, RequestStatus},
    search::CallOutcome,
    time::Timestamp,
};

named_enum! { Action { Approve = "approve", Reject = "reject", Edit = "edit", Ask = "ask" } }

named_enum! { Order { Ascending = "asc", Descending = "desc" } }

/// Applied together or not at all.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decisions {
    /// By call id.
    #[serde(default, deserialize_with = "each_call_once")]
    #[schema(value_type = BTreeMap<String, Decision>)]
    pub decisions: BTreeMap<CallId, Decision>,
    /// For every pending call that `decisions` does not name.
    pub rest: Option<Rest>,
    /// Ends the run: rejects the calls still pending and withdraws the approved ones.
    #[serde(default)]
    pub stop: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub action: Action,
    /// The revision that was read. Defaults to 1.
    pub revision: Option<u32>,
    /// With `ask`, which needs it: the question for the agent.
    pub comment: Option<String>,
    /// With `edit`: all of the new arguments. A mask left in its place keeps the hidden value.
    pub arguments: Option<RawJson>,
    /// With `approve`: one of the call's `review.grants`.
    #[schema(value_type = Option<String>)]
    pub grant: Option<Term>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rest {
    pub action: Action,
    pub comment: Option<String>,
}

/// Refuses a call id that appears twice. A plain map would keep only the last decision.
fn each_call_once<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<BTreeMap<CallId, Decision>, D::Error> {
    struct Entries;

    impl<'de> de::Visitor<'de> for Entries {
        type Value = BTreeMap<CallId, Decision>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object of decisions by call id")
        }

        fn visit_map<M: de::MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let mut decisions = BTreeMap::new();
            while let Some((call, decision)) = map.next_entry()? {
                if decisions.insert(call, decision).is_some() {
                    return Err(de::Error::custom("a call is named twice"));
                }
            }
            Ok(decisions)
        }
    }

    from.deserialize_map(Entries)
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DetailsQuery {
    /// The call's id.
    #[schema(value_type = String)]
    pub call: CallId,
    /// Also show secrets. Only for a person who may approve the call.
    #[serde(default)]
    pub reveal: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Details {
    pub revision: u32,
    pub arguments: RawJson,
}

#[derive(
    Debug, Default, Clone, PartialEq, Serialize, Deserialize, ToSchema, IntoParams, clap::Args,
)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RequestFilter {
    /// Text in the masked arguments, summary, tool or requester, in any letter case
    #[arg(short, long, visible_alias = "search", value_name = "TEXT")]
    #[schema(ignore)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub q: Option<String>,
    /// approved, rejected, expired, cancelled, withdrawn, claimed (with no outcome yet), succeeded,
    /// failed or unknown
    #[arg(long)]
    #[schema(ignore)]
    #[param(inline)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<CallOutcome>,
    /// pending or decided
    #[arg(long)]
    pub status: Option<RequestStatus>,
    #[arg(long)]
    pub agent: Option<String>,
    #[arg(long)]
    pub tenant: Option<String>,
    /// In any letter case
    #[arg(long)]
    pub tool: Option<String>,
    #[arg(long)]
    pub thread: Option<String>,
    #[arg(long)]
    pub run: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    /// pending, delivered, failed or unknown
    #[arg(long)]
    pub status: Option<DeliveryStatus>,
    #[arg(long)]
    pub agent: Option<String>,
    #[arg(long)]
    pub tenant: Option<String>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    #[arg(long)]
    pub agent: Option<String>,
    #[arg(long)]
    pub tenant: Option<String>,
    /// A request id
    #[arg(long)]
    pub request: Option<String>,
    /// In any letter case
    #[arg(long)]
    pub tool: Option<String>,
    /// Whoever acted, or any counted voter
    #[arg(long)]
    pub actor: Option<String>,
    /// Such as approved or refused
    #[arg(long)]
    pub event: Option<Event>,
    /// A date (2026-12-01), an RFC 3339 time, or an age (7d)
    #[arg(long)]
    pub since: Option<String>,
    /// Like `since`, and exclusive. The same date in both means that whole day
    #[arg(long)]
    pub until: Option<String>,
    /// A CEL condition, such as: args.amount > 10000
    #[arg(long, value_name = "EXPR")]
    pub when: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Items on a page; 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The last page's `next_cursor`.
    pub cursor: Option<String>,
    /// By default the audit log is oldest first, and other lists newest first.
    pub order: Option<Order>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// The callback's `webhook-id`.
    pub id: String,
    #[schema(value_type = String)]
    pub request: RequestId,
    pub agent: String,
    pub tenant: Option<String>,
    pub status: DeliveryStatus,
    pub attempts: u32,
    pub error: Option<String>,
    pub started_at: Option<Timestamp>,
}

impl Delivery {
    pub fn of(request: &Request) -> Self {
        Self {
            id: request.delivery_id(),
            request: request.id.clone(),
            agent: request.agent.clone(),
            tenant: request.context.tenant.clone(),
            status: request.delivery.status,
            attempts: request.delivery.attempts,
            error: request.delivery.error.clone(),
            started_at: request.delivery.started_at,
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub ok: bool,
    /// The first row of the log. Retention has deleted those before it.
    pub first: i64,
    /// The newest `erased` row on which what remains of the checked rows rests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased_by: Option<i64>,
    /// The number of the last row found sound.
    pub rows: i64,
    /// How many rows the log should hold.
    pub total: i64,
    /// The hash of the last sound row.
    pub head: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_bad_seq: Option<i64>,
    /// What is wrong with that row. `unlinked` means that it or the row before was rewritten.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaw: Option<Flaw>,
}

#[derive(Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SeqRange {
    /// The first row to check. Its `prev_hash` is taken on trust, unless it is row 1
    pub from: Option<i64>,
    /// The last row to check
    pub to: Option<i64>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields, default)]
#[group(skip)]
pub struct Retry {
    /// Also when an earlier try may have run the tool, so that it could run twice
    #[arg(long)]
    pub force: bool,
}

/// The filter of a list that has no filters.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoFilter {}

named_enum! { ExportFormat { Csv = "csv", JsonLines = "jsonl" } }

#[derive(Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Export {
    /// Streams every match as a file, in place of a page.
    #[param(inline)]
    pub format: Option<ExportFormat>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    pub items: Vec<AuditRow>,
    /// Send as `cursor` for the next page, even if this one is empty. Null on the last.
    pub next_cursor: Option<String>,
    /// The items that are listed because `when` failed to evaluate on them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when_errors: Vec<WhenError>,
    /// The `seq` of each `approved` item whose approval was later withdrawn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<i64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WhenError {
    pub seq: i64,
    pub error: String,
}

impl AuditPage {
    pub fn is_withdrawn(&self, row: &AuditRow) -> bool {
        self.withdrawn.contains(&row.seq)
    }

    pub fn when_error(&self, row: &AuditRow) -> Option<&str> {
        self.when_errors.iter().find(|it| it.seq == row.seq).map(|it| it.error.as_str())
    }
}
