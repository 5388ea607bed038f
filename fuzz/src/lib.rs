//! What must hold of termgate's parsers, whatever they are fed. Each module's `check` is one
//! target: `cargo test` gives it seeded bytes, and `scripts/fuzz` has libFuzzer choose them.

pub mod cleaner;
mod dice;
pub mod floods;
pub mod frames;
pub mod judge;
pub mod marks;
pub mod stdio;
pub mod tmux_control;

pub use dice::Dice;
