//! The real binaries, driven as a host and a person would drive them.

#![allow(clippy::unwrap_used)]

mod approvals;
mod background;
mod bad_input;
mod command_line;
mod crashes;
mod headless;
mod host_settings;
mod lifecycle;
mod mcp;
#[cfg(target_os = "linux")]
mod menu_bar;
mod policy;
mod sharing;
mod shells;
mod support;
mod terminals;
mod tmux;
