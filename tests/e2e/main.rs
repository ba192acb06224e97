//! Black-box tests: each starts the real binary on a database of its own and plays everyone around
//! it.
//!
//! | Variable | Effect |
//! |---|---|
//! | `SAYSO_TEST_POSTGRES` | A PostgreSQL server to make the databases on, instead of SQLite |
//! | `SAYSO_TEST_BINARY` | The binary to test instead of the one that Cargo built |
//! | `SAYSO_TEST_RECORD` | A folder that receives every card, form and click, for `tests/interop` |
//! | `SAYSO_TEST_KEEP_DATABASE` | The name under which to add a database to `tests/fixtures/databases` |

mod harness;
mod stand_in;

mod admin;
mod agents;
mod audit;
mod audit_search;
mod callbacks;
#[macro_use]
mod chat;
mod claims;
mod cli;
mod clock;
mod coding;
mod commands;
mod completions;
mod config;
mod console;
mod crash;
mod demo;
mod direct;
mod doctor;
mod evidence;
mod formats;
mod freezes;
mod gateway;
mod grant_routes;
mod health;
mod hook;
mod layers;
mod masking;
mod mcp;
mod mcp_gateway;
mod monitoring;
mod observers;
mod observing;
mod overload;
mod policy;
mod policy_commands;
mod reload;
mod replicas;
mod review;
mod rolling;
mod search;
mod slack;
mod slack_directory;
mod slack_socket;
mod stats;
mod stops;
mod stored;
mod submissions;
mod suggestions;
mod teams;
mod tokens;
mod totals;
mod withdrawal;
mod wording;
