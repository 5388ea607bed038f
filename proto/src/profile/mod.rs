//! What a shim tells the daemon each time it connects, for the headless commands it will ask for.

mod patterns;
mod settings;
mod variables;

use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::OsStringExt;

use serde::{Deserialize, Serialize};

pub use self::patterns::{Pattern, regex_cause};
pub use self::settings::HostSettings;
pub use self::variables::{BadSetting, Variables};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub settings: HostSettings,
    pub environment: Environment,
}

/// The shim's variables. They hold the host's secrets, so they go to the socket and nowhere else.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment(Vec<(Word, Word)>);

/// JSON has no string for text that is not UTF-8.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Word {
    Text(String),
    Bytes(Vec<u8>),
}

impl Environment {
    pub fn of_this_process() -> Self {
        let word = |text: OsString| {
            text.into_string().map_or_else(|text| Word::Bytes(text.into_vec()), Word::Text)
        };
        Self(std::env::vars_os().map(|(name, value)| (word(name), word(value))).collect())
    }

    pub fn into_variables(self) -> impl Iterator<Item = (OsString, OsString)> {
        let text = |word| match word {
            Word::Text(text) => text.into(),
            Word::Bytes(bytes) => OsString::from_vec(bytes),
        };
        self.0.into_iter().map(move |(name, value)| (text(name), text(value)))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} variables", self.0.len())
    }
}
