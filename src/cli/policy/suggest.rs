//! `sayso policy suggest`.

use anyhow::ensure;
use clap::Args;

use super::history::{self, Since};
use crate::{
    cli::{
        Exit, exit,
        options::{ConfigFile, ListOptions},
        output::{self, say},
    },
    model::{
        domain::{
            text::{joined, visible},
            time::Timestamp,
        },
        policy::suggest::{Evidence, MIN_APPROVALS},
    },
    services::config::examples::OfflinePolicy,
};

#[derive(Args)]
pub struct Suggest {
    #[command(flatten)]
    since: Since,
    #[command(flatten)]
    options: ListOptions,
}

impl Suggest {
    /// Its output is valid TOML, with the evidence in comments.
    pub async fn run(self, file: &ConfigFile) -> Exit {
        let since = self.since.time()?;
        let (OfflinePolicy { policy, .. }, database) =
            OfflinePolicy::load_with_database(&file.path)?;
        let mut evidence = Evidence::default();
        let unreadable = history::read(&database, Timestamp::EPOCH, |mut request| {
            request.mask_again(&policy);
            for call in &request.calls {
                evidence.add_objection(&request, call);
                if request.created_at >= since {
                    evidence.add_approval(&policy, &request, call);
                }
            }
        });
        let unreadable = unreadable.await?;
        ensure!(unreadable == 0, "{unreadable} requests cannot be read, and may hold rejections");
        let mut suggestions = evidence.suggest(&policy);
        suggestions.truncate(self.options.limit());
        if self.options.json {
            return output::json(&suggestions).and(exit(true));
        }
        for suggestion in &suggestions {
            say!("# {}.", suggestion.effect())?;
            for sentence in suggestion.sentences() {
                textwrap::wrap(&visible(&sentence), 98).iter().try_for_each(|it| say!("# {it}"))?;
            }
            say!("# Such as {}\n{}", joined(&suggestion.examples, ", "), suggestion.rule)?;
        }
        if suggestions.is_empty() {
            say!(
                "# There is nothing to suggest. A rule needs {MIN_APPROVALS} alike calls that the defaults ask about,"
            )?;
            say!(
                "# that people approved unchanged, and that differ from every call that anyone rejected."
            )?;
        } else {
            say!(
                "# Nothing has changed. Add the rules that you agree with to {}.",
                file.path.display()
            )?;
        }
        exit(true)
    }
}
