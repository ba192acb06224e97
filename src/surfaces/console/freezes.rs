//! The freezes in force, and the form that begins one.

use std::sync::Arc;

use askama::Template;
use http::StatusCode;

use super::{
    markup::Markup,
    page::{self, Frame, Notice, PageError, PageResult, name},
    visitor::{Fields, Posted, Visitor},
};
use crate::{
    app::{AppError, Freezer, MAX_FREEZE_REASON_CHARS, Visibility},
    model::{
        domain::{freeze::Freeze, id::FreezeId},
        wire::NewFreeze,
    },
};

/// The value and the label of each choice of how long.
const LENGTHS: [(&str, &str); 5] = [
    ("", "until it is lifted"),
    ("15m", "15 minutes"),
    ("1h", "1 hour"),
    ("4h", "4 hours"),
    ("24h", "24 hours"),
];

#[derive(Template)]
#[template(path = "freezes.html")]
struct FreezesPage<'a> {
    frame: Frame,
    freezes: Vec<Arc<Freeze>>,
    /// Why the visitor may not freeze or lift.
    refusal: Option<String>,
    agents: Vec<(String, bool)>,
    typed: &'a Fields,
}

pub async fn show(visitor: Visitor) -> PageResult {
    draw(&visitor, visitor.frame("Freezes"), &Fields(Vec::new()), StatusCode::OK).await
}

pub async fn change(Posted(visitor, fields): Posted) -> PageResult {
    match apply(&visitor, &fields).await {
        Ok(words) => Ok(page::redirect_saying(&visitor, "freezes", [Notice::done(&words)])),
        Err(failure) => {
            let PageError { status, words } = failure.into();
            draw(&visitor, visitor.frame("Freezes").warning(&words), &fields, status).await
        }
    }
}

async fn apply(visitor: &Visitor, fields: &Fields) -> Result<String, AppError> {
    let by = Freezer::Person(&visitor.person);
    if let Some(id) = fields.get("lift") {
        let lifted = visitor.app.unfreeze(&FreezeId::new(id), by).await?;
        return Ok(format!("Lifted the freeze of {}.", lifted.scope()));
    }
    let names =
        |text: &str| text.split([',', ' ']).filter(|it| !it.is_empty()).map(Into::into).collect();
    let order = NewFreeze {
        reason: fields.text("reason").to_owned(),
        agents: fields.filled("agent").map(names),
        tools: fields.filled("tools").map(names),
        lasts: fields.filled("for").map(str::to_owned),
    };
    let freeze = visitor.app.freeze(&order, by).await?;
    let warning = visitor.app.freeze_warning(&freeze, by).await.map(|words| format!(" {words}"));
    Ok(format!("Frozen: {}.{}", freeze.scope(), warning.unwrap_or_default()))
}

async fn draw(visitor: &Visitor, frame: Frame, typed: &Fields, status: StatusCode) -> PageResult {
    let page = FreezesPage {
        frame,
        freezes: visitor.app.freezes(Visibility::All).await?,
        refusal: visitor.config.people.may_freeze(&visitor.person).err().map(|it| it.to_string()),
        agents: page::agent_choices(
            &visitor.config,
            typed.filled("agent").map(str::to_owned).as_ref(),
        ),
        typed,
    };
    page::draw_with(status, &page)
}
