//! Tokens narrowed to agents or tenants.
