use http::{HeaderMap, HeaderValue};

use crate::{
    model::domain::time::Timestamp,
    model::signing::{
        hex_hmac, slack,
        webhook::{self, WebhookSecret},
    },
};

const NOW: Timestamp = Timestamp(1_800_000_000_000_000);

/// The input takes the place of each signed header in turn.
pub fn only_the_right_one_passes(bytes: &[u8]) {
    let _ = String::from_utf8_lossy(bytes).parse::<WebhookSecret>();
    let Ok(sent) = HeaderValue::from_bytes(bytes) else { return };

    let secrets = [WebhookSecret::encode(&[7; 32]).parse().expect("a secret")];
    let signed = webhook::sign(&secrets, "key", b"{}", NOW);
    each_header(&signed, &sent, |headers| webhook::verify(&secrets, headers, b"{}", NOW).is_ok());

    let timestamp = NOW.seconds().to_string();
    let signature = format!("v0={}", hex_hmac("secret", &format!("v0:{timestamp}:{{}}")));
    let signed = [("x-slack-request-timestamp", timestamp), ("x-slack-signature", signature)]
        .map(|(name, value)| (name.parse().expect("a name"), value.parse().expect("a value")));
    each_header(&HeaderMap::from_iter(signed), &sent, |headers| {
        slack::verify(&"secret".into(), headers, b"{}", NOW).is_ok()
    });
}

fn each_header(signed: &HeaderMap, sent: &HeaderValue, passes: impl Fn(&HeaderMap) -> bool) {
    for (name, right) in signed {
        let mut headers = signed.clone();
        headers.insert(name, sent.clone());
        // A header may list several signatures, and hex has two cases.
        let mut listed = sent.as_bytes().split(|&byte| byte == b' ');
        if passes(&headers) {
            assert!(listed.any(|one| one.eq_ignore_ascii_case(right.as_bytes())), "{name}");
        } else {
            assert_ne!(sent, right, "{name}");
        }
    }
}
