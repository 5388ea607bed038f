//! Grants, as the person's surfaces show and choose them.

use serde::{Deserialize, Serialize};

use crate::values::Tty;

/// How long a grant lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    Seconds(u32),
    /// As long as its terminal, its program or its host does.
    WhileOpen,
    Always,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    /// An [`OfferView::key`].
    pub offer: String,
    pub term: Term,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OfferView {
    /// Changes if anything else here does.
    pub key: String,
    /// A few words for `scope`.
    pub label: String,
    /// Each completes "Allow".
    pub scope: Vec<String>,
    pub warning: Option<String>,
    /// The parts of the request's command that it does not cover.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub still_asks: Vec<String>,
    /// What [`Term::WhileOpen`] means for it.
    pub until: String,
    pub can_be_permanent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantView {
    pub id: String,
    pub label: String,
    pub scope: Vec<String>,
    /// `None` for every host.
    pub host: Option<String>,
    pub tty: Option<Tty>,
    /// For headless commands.
    pub folder: Option<String>,
    /// What ends it, if `expires_at` does not first.
    pub until: String,
    /// In milliseconds since 1970, like `expires_at`.
    pub created_at: i64,
    pub expires_at: Option<i64>,
}

impl Term {
    pub const MAX_SECONDS: u32 = 24 * 3600;
}

impl std::str::FromStr for Term {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
        let seconds = match unit {
            "open" if number.is_empty() => return Ok(Self::WhileOpen),
            "s" => 1,
            "m" | "min" => 60,
            "h" => 3600,
            _ => 0,
        };
        let seconds = number.parse().ok().and_then(|count: u32| count.checked_mul(seconds));
        let seconds = seconds.filter(|seconds| (1..=Self::MAX_SECONDS).contains(seconds));
        seconds
            .map(Self::Seconds)
            .ok_or("expected a time such as 10m or 1h, of at most 24h, or `open`")
    }
}
