//! What agents send.

use anyhow::{Context, Result, ensure};

use crate::http::{Connection, Request};
use crate::signing::signed;

/// What the answer to a submission holds, by the state of its call.
pub const APPROVED: &str = r#""status":"approved""#;
pub const PENDING: &str = r#""status":"pending""#;
pub const REJECTED: &str = r#""status":"rejected""#;

/// One tool call, in a body of about 600 bytes.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub agent: &'a str,
    pub tenant: &'a str,
    pub tool: &'a str,
    pub amount: u32,
    pub callback: bool,
    pub expires_in: u64,
    pub answer: &'static str,
}

/// Passes a rule with a glob and a condition.
pub const ALLOWED: Call = Call {
    agent: "support",
    tenant: "tenant-0",
    tool: "issue_refund",
    amount: 4_900,
    callback: false,
    expires_in: 86_400,
    answer: APPROVED,
};
pub const ASKED: Call = Call { amount: 49_000, answer: PENDING, ..ALLOWED };

impl Call<'_> {
    pub fn submission(&self) -> Request {
        let Self { agent, tenant, tool, callback, expires_in, .. } = self;
        let (key, arguments) = (fresh_key(), self.arguments());
        let (thread, run) = (&key[..12], &key[12..]);
        let body = format!(
            concat!(
                r#"{{"calls":[{{"id":"call_1","tool":"{}","arguments":{},"#,
                r#""reason":"The customer was charged twice, as the order history confirms."}}],"#,
                r#""requested_by":"requester@example.com","thread":"thread-{}","run":"run-{}","#,
                r#""tenant":"{}","expires_in":{},"callback":{},"state":{{"step":7}}}}"#,
            ),
            tool, arguments, thread, run, tenant, expires_in, callback
        );
        signed("POST", &format!("/v1/agents/{agent}/requests"), &key, &body)
    }

    /// Returns the request's id.
    pub async fn submit(&self, connection: &mut Connection) -> Result<String> {
        let reply = connection.send(&self.submission()).await?;
        ensure!(reply.text(201)?.contains(self.answer), "no {}: {}", self.answer, reply.body);
        Ok(reply.json(201)?["id"].as_str().context("no id")?.to_owned())
    }

    pub fn arguments(&self) -> String {
        format!(
            concat!(
                r#"{{"order":"ord_{:08x}","amount":{},"currency":"EUR","#,
                r#""customer":{{"id":"cus_48151623","email":"customer@example.com","#,
                r#""country":"DE"}},"#,
                r#""items":[{{"sku":"KB-204","quantity":1}},{{"sku":"MS-310","quantity":2}}],"#,
                r#""note":"Refund the second charge to the card that paid for the order."}}"#,
            ),
            rand::random::<u32>(),
            self.amount
        )
    }
}

/// Keys are random, like agents' UUIDs, because ordered keys would make the unique index look
/// faster.
pub fn fresh_key() -> String {
    format!("{:032x}", rand::random::<u128>())
}
