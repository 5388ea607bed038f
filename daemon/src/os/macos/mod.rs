//! macOS. `scripts/check-macos` type-checks this code on Linux. It has not run on a Mac.

pub mod census;
pub mod desktop;
pub mod permissions;
pub mod process;
pub mod responsibility;

pub const UTF8_LOCALE: &str = "en_US.UTF-8";
