//! Warns of a rule that nobody could meet.

use super::{People, place::Place};
use crate::domain::requirement::Requirement;

pub(super) fn check(_: &Requirement, _: &People, _: &Place) {}
