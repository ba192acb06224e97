//! What a chat platform must tell of its people.

use futures_util::future::BoxFuture;

use crate::{model::domain::person::Identity, services::apis::PlatformError};

pub type Answer<'a, T> = BoxFuture<'a, Result<T, PlatformError>>;

/// What a look-up of one person finds.
#[derive(Debug, Clone, PartialEq)]
pub enum Found<T> {
    Member(T),
    /// The account exists, but its address proves nothing. The words complete "the account …".
    Barred(&'static str),
    Nobody,
}

impl<T> Found<T> {
    pub fn member(self) -> Option<T> {
        match self {
            Self::Member(member) => Some(member),
            Self::Barred(_) | Self::Nobody => None,
        }
    }
}

/// Whom to look for.
#[derive(Clone, Copy)]
pub struct Sought<'a> {
    pub email: &'a str,
    /// The id that the configuration gives them on this platform, which is trusted over the address.
    pub id: Option<&'a str>,
    /// The channels among whose members to look, on a platform that needs them.
    pub near: &'a [String],
}

/// Those of some groups that hold a person.
#[derive(Default)]
pub struct Membership {
    pub held: Vec<String>,
    /// Groups that the platform does not know.
    pub missing: Vec<String>,
}

pub trait Source: Send + Sync {
    /// The address of whoever acted.
    fn address_of<'a>(&'a self, identity: &'a Identity) -> Answer<'a, Found<String>>;

    /// The identity that the person would act with.
    fn account_of<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Found<Identity>>;

    /// The name under which the platform's groups know someone who acts elsewhere.
    fn name_in_groups<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Option<String>>;

    fn membership<'a>(&'a self, user: &'a str, groups: &'a [String]) -> Answer<'a, Membership>;

    /// The addresses of a group's first members.
    fn members_of<'a>(&'a self, group: &'a str, limit: usize) -> Answer<'a, Vec<String>>;

    /// The id with which a card in the one channel of `near` notifies the person.
    fn mention_of<'a>(&'a self, sought: Sought<'a>) -> Answer<'a, Option<String>>;

    fn can_notify_groups(&self) -> bool;
}
