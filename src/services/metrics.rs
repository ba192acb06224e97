//! This process's Prometheus metrics. They are served without a token, so no label holds a name or
//! anything else that a caller chose.

use std::{sync::LazyLock, time::Duration};

use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::ConstGauge, histogram::Histogram},
    registry::Registry,
};

use crate::model::domain::audit::Event;

const SECONDS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 3.0, 10.0, 60.0];

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    replies: Family<Labels<2>, Counter>,
    latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
    events: Family<Labels<1>, Counter>,
}

impl Metrics {
    fn new() -> Self {
        let events: Family<Labels<1>, Counter> = Family::default();
        // Create each series at zero, because Prometheus's `increase` misses the first step of a
        // new series.
        for event in Event::ALL {
            drop(events.get_or_create(&[("event", event.to_string())]));
        }
        let latency = Family::new_with_constructor((|| Histogram::new(SECONDS)) as fn() -> _);
        Self { replies: Family::default(), latency, events }
    }

    /// `route` is the pattern that matched, never the path.
    pub fn count_reply(&self, route: &str, status: u16, took: Duration) {
        let route = ("route", route.to_owned());
        self.replies.get_or_create(&[route.clone(), ("status", status.to_string())]).inc();
        self.latency.get_or_create(&[route]).observe(took.as_secs_f64());
    }

    pub fn count_event(&self, event: &str) {
        self.events.get_or_create(&[("event", event.to_owned())]).inc();
    }

    /// Each gauge is a name, its help and its value.
    pub fn render(&self, gauges: &[(&str, &str, i64)]) -> String {
        let mut registry = Registry::with_prefix("sayso");
        registry.register("http_requests", "Replies, by route and status", self.replies.clone());
        registry.register("http_request_duration_seconds", "Time to reply", self.latency.clone());
        registry.register(
            "audit_events",
            "Audit rows that this process wrote",
            self.events.clone(),
        );
        for &(name, help, value) in gauges {
            registry.register(name, help, ConstGauge::new(value));
        }
        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}
