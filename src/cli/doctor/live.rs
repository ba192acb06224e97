//! `sayso doctor --live`: a test card in each channel, and who sayso takes its clicker for.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Context;
use futures_util::future::join_all;

use super::report::Report;
use crate::{
    app::App,
    cli::interrupted,
    model::domain::{
        id::RequestId,
        notice::{Destination, Message, Platform},
        person::email,
    },
    services::{apis::Platforms, clock::Clock, config::Config, directory::Directory, store::Store},
    surfaces::{
        cards::Card,
        chat::{Chat, Messenger, Placement},
    },
};

const POLL: Duration = Duration::from_millis(250);

struct TestCard<'a> {
    id: RequestId,
    place: String,
    messenger: &'a dyn Messenger,
    message: Message,
}

pub async fn check(
    config: Config,
    platforms: &Platforms,
    person: Option<&str>,
    wait: Duration,
    report: &mut Report,
) -> anyhow::Result<()> {
    let directory = Directory::new(platforms);
    let places = places(&config, &directory, person)?;
    if person.is_none() && config.channels_on(Platform::Direct).next().is_some() {
        report.note("to test direct messages too, add --to EMAIL")?;
    }
    if places.is_empty() {
        report
            .line("test card", Err::<(), _>("there is no Slack or Teams channel to post it in"))?;
        return Ok(());
    }
    let store = Store::open(&config.database).await?;
    let chat = Chat::new(Arc::new(App::new(config, store, directory, Clock::system())), platforms);
    let mut cards = Vec::new();
    for (to, place) in places {
        let messenger = chat.messenger(&to).context("the platform is not configured")?;
        let id = chat.app.add_test_card().await?;
        let posted = chat.send(messenger, &to, Placement::Channel, &Card::test(&id, None)).await;
        report.line(&format!("test card in {place}"), posted.as_ref())?;
        match posted {
            Ok(message) => cards.push(TestCard { id, place, messenger, message }),
            Err(_) => chat.app.remove_test_card(&id).await?,
        }
    }
    if !cards.is_empty() {
        eprintln!("Click each card within {}.", humantime::format_duration(wait));
    }
    let clicks = join_all(cards.iter().map(|card| wait_for_click(&chat.app, &card.id)));
    tokio::select! {
        _ = tokio::time::timeout(wait, clicks) => {}
        () = interrupted()? => {}
    }
    for card in cards {
        finish(&chat.app, card, report).await?;
    }
    chat.app.close().await;
    Ok(())
}

/// Each place, with the words for it.
fn places(
    config: &Config,
    directory: &Directory,
    person: Option<&str>,
) -> anyhow::Result<BTreeMap<Destination, String>> {
    let person =
        person.map(|text| email(text).context("--to takes an email address")).transpose()?;
    let mut places = BTreeMap::new();
    for platform in directory.platforms() {
        let channels = config.channels_on(platform);
        places
            .extend(channels.map(|(name, to)| (to.clone(), format!("{platform} channel {name}"))));
        places.extend(person.iter().map(|email| {
            (Destination::own_chat(platform, email), format!("the {platform} chat of {email}"))
        }));
    }
    Ok(places)
}

async fn wait_for_click(app: &App, id: &RequestId) {
    while !app.test_click(id).await.is_ok_and(|click| click.is_some()) {
        tokio::time::sleep(POLL).await;
    }
}

async fn finish(app: &App, card: TestCard<'_>, report: &mut Report) -> anyhow::Result<()> {
    let click = app.test_click(&card.id).await?;
    app.remove_test_card(&card.id).await?;
    let subject = format!("click in {}", card.place);
    match &click {
        Some(click) if click.has_tier => {
            report.line(&format!("{subject}: {}", click.words), Ok::<_, &str>(()))?
        }
        Some(click) => report.line(&subject, Err::<(), _>(&click.words))?,
        None => {
            let fix = "none arrived. If someone clicked, check that `sayso serve` runs on this \
                       database and that the platform reaches it, and read its log";
            report.line(&subject, Err::<(), _>(fix))?
        }
    };
    let result = click.as_ref().map_or("No click arrived, and the test is over.", |it| &it.words);
    let redrawn = card.messenger.update(&card.message, &Card::test(&card.id, Some(result))).await;
    report.line(&format!("redrawing the card in {}", card.place), redrawn)?;
    tokio::time::sleep(card.messenger.pace().1).await;
    Ok(())
}
