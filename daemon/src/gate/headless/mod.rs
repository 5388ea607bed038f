//! The gate's branches for commands that run in no terminal.

mod act;
mod case;
mod decide;
mod lists;
mod person;
mod shims;

pub use self::case::Setup;
pub use self::decide::{check_collector, check_reach};
pub use self::shims::{Shim, Shims};
