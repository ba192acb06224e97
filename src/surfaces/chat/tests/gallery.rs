//! Writes cards for people to look at. `tests/interop/pictures/chat-gallery.js` draws them.

use std::{env, fs, path::PathBuf};

use serde_json::{Value, json};

use super::{Platform, Scene, State};

#[test]
#[ignore = "it needs a folder with calls.json and tools.toml, named in SAYSO_TEST_GALLERY"]
fn every_call_is_drawn_in_every_state() {
    let folder = PathBuf::from(env::var_os("SAYSO_TEST_GALLERY").expect("SAYSO_TEST_GALLERY"));
    let read = |name| fs::read_to_string(folder.join(name)).expect(name);
    let submissions: Vec<Value> = serde_json::from_str(&read("calls.json")).unwrap();
    let scene = Scene::new(&read("tools.toml"));
    let mut views = Vec::new();
    for (number, submission) in submissions.iter().enumerate() {
        for &state in State::ALL {
            let Some(request) = scene.request_in(state, submission) else { continue };
            let context = scene.context(&request);
            for &platform in Platform::ALL {
                let mut drawn = vec![(state.to_string(), scene.card(platform, &request, &context))];
                if state == State::Waiting {
                    let details = scene.details(platform, &request, &context);
                    let dialogs = details.into_iter().chain(platform.forms(&request));
                    drawn.extend(dialogs.map(|dialog| ("dialog".to_owned(), dialog)));
                }
                views.extend(drawn.into_iter().map(|(state, payload)| {
                    json!({"call": number, "state": state, "platform": platform, "payload": payload})
                }));
            }
        }
    }
    assert!(!views.is_empty(), "calls.json holds no submission");
    fs::write(folder.join("views.json"), Value::from(views).to_string()).unwrap();
}
