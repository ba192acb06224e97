//! A list's filter and its place, both kept in the page's address.

use serde::de::DeserializeOwned;

use super::{
    page::{PageError, read_query},
    visitor::Visitor,
};
use crate::model::wire::Paging;

const ROWS: usize = 50;

pub struct Paged<Filter>(pub Filter, pub Paging);

impl<Filter: DeserializeOwned> Paged<Filter> {
    pub fn read(visitor: &Visitor) -> Result<Self, PageError> {
        let Paging { cursor, .. } = read_query(visitor.query())?;
        let paging = Paging { limit: Some(ROWS), cursor, order: None };
        Ok(Self(read_query(&filter_query(visitor))?, paging))
    }
}

/// The query, less its cursor.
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
