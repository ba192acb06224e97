//! Percentiles, by nearest rank.

use std::time::{Duration, Instant};

use anyhow::Result;

#[derive(Default)]
pub struct Timings(Vec<f64>);

impl Timings {
    pub fn push(&mut self, timing: Duration) {
        self.0.push(timing.as_secs_f64());
    }

    pub async fn time<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let start = Instant::now();
        let result = work.await?;
        self.push(start.elapsed());
        Ok(result)
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// In seconds, like the others.
    pub fn median(&self) -> f64 {
        median(self.0.iter().copied())
    }

    pub fn slowest(&self) -> f64 {
        percentile(self.0.clone(), 100)
    }

    pub fn p99(&self) -> f64 {
        percentile(self.0.clone(), 99)
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values.into_iter().collect(), 50)
}

fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}
