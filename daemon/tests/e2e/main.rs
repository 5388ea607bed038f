//! The real binaries, driven as a host and a person would drive them.

#![allow(clippy::unwrap_used)]

mod approvals;
mod audit;
mod background;
mod bad_input;
mod command_line;
mod crashes;
mod doctor;
mod headless;
mod host_settings;
mod hosts;
mod lifecycle;
mod mcp;
#[cfg(target_os = "linux")]
mod menu_bar;
mod policy;
#[cfg(target_os = "linux")]
mod setup_linux;
#[cfg(target_os = "linux")]
mod setup_macos;
mod sharing;
mod shells;
mod support;
mod terminals;
mod tmux;
