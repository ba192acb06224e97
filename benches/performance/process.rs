//! What `/proc` tells about a process.

use std::fs;

use anyhow::{Context, Result};

/// The unit of `/proc/PID/stat`, which Linux keeps fixed.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    /// User and system time, with that of the children that have ended.
    pub fn cpu_seconds(self) -> Result<f64> {
        let ticks = self.stat()?.into_iter().skip(11).take(4).map(|field| field.parse::<f64>());
        Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
    }

    /// Also counts the children that are still running.
    pub fn family_cpu_seconds(self) -> Result<f64> {
        let ids = fs::read_dir("/proc")?.flatten();
        let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let parent = self.0.to_string();
        let children =
            ids.map(Self).filter(|other| other.stat().is_ok_and(|stat| stat[1] == parent));
        Ok(self.cpu_seconds()? + children.filter_map(|child| child.cpu_seconds().ok()).sum::<f64>())
    }

    pub fn resident_mib(self) -> Result<f64> {
        mib(&self.path("status"), "VmRSS")
    }

    /// Without mapped files, whose pages are shared and can be dropped.
    pub fn private_mib(self) -> Result<f64> {
        mib(&self.path("status"), "RssAnon")
    }

    pub fn peak_mib(self) -> Result<f64> {
        mib(&self.path("status"), "VmHWM")
    }

    pub fn reset_peak(self) -> Result<()> {
        Ok(fs::write(self.path("clear_refs"), "5")?)
    }

    /// System calls that read a file.
    pub fn reads(self) -> Result<u64> {
        Ok(field(&self.path("io"), "syscr")?.parse()?)
    }

    /// The fields after the name, which may hold spaces.
    fn stat(self) -> Result<Vec<String>> {
        let text = fs::read_to_string(self.path("stat"))?;
        let (_, fields) = text.rsplit_once(')').context("no name in stat")?;
        Ok(fields.split_whitespace().map(str::to_owned).collect())
    }

    fn path(self, file: &str) -> String {
        format!("/proc/{}/{file}", self.0)
    }
}

/// What follows the colon on the first line of a file that starts with `name`.
pub fn field(path: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let line = text.lines().find(|line| line.starts_with(name));
    let (_, value) = line.and_then(|line| line.split_once(':')).context(format!("no {name}"))?;
    Ok(value.trim().to_owned())
}

pub fn mib(path: &str, name: &str) -> Result<f64> {
    Ok(field(path, name)?.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}
