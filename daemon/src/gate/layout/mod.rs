//! The gate's branches for windows, tabs and splits, and for the tags that share a terminal.

mod act;
mod case;
mod decide;
mod query;
