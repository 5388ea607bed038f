//! Every process, and the variables it started with.

use std::fs;

pub fn pids() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// `entry` is `NAME=value`. False for another user's process.
pub fn has_variable(pid: u32, entry: &str) -> bool {
    let block = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    block.split(|&byte| byte == 0).any(|other| other == entry.as_bytes())
}
