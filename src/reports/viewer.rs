//! What the holder of a token may see.

use crate::{
    approvals::{Approvals, Failure, Reach},
    domain::request::Request,
};

pub struct Viewer<'a> {
    pub reach: Reach<'a>,
}

impl Viewer<'_> {
    pub fn sees(&self, request: &Request) -> bool {
        self.reach.covers(request)
    }

    pub async fn request(&self, approvals: &Approvals, id: &str) -> Result<Request, Failure> {
        approvals.request(self.reach, id).await
    }
}
