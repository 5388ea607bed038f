//! A question in a window of its own process, as plain data for each system to draw.

use serde::{Deserialize, Serialize};

use super::{Clicked, Surface, system};

/// How many rows of its text every system shows without scrolling.
pub const ROWS: usize = 25;

/// Its text is shown exactly as it is, and scrolls. Return denies.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sheet {
    pub title: String,
    pub text: String,
    /// Ways to allow it other than once.
    pub choices: Vec<String>,
    /// What the choices allow, for a system that asks for one apart from `text`.
    pub scopes: String,
    pub takes_reason: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Pressed {
    /// With the index of a choice.
    Allow(Option<usize>),
    Deny(Option<String>),
    Later,
}

/// Dropping the future closes the window.
pub async fn ask(sheet: &Sheet) -> std::io::Result<(Pressed, Clicked)> {
    Ok((system::dialog::show(sheet).await?, Clicked(String::new(), Surface::Dialog)))
}
