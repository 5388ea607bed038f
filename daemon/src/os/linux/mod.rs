//! Linux.

pub mod census;
pub mod desktop;
pub mod permissions;
pub mod process;
pub mod responsibility;

pub const UTF8_LOCALE: &str = "C.UTF-8";
