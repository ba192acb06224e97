//! Claims, outcomes and receipts.
