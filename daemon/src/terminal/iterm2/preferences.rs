//! iTerm2's version, theme and profiles.

use serde_json::{Map, Value};
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::Theme;

use super::{Iterm2, check, id, parse, wire};
use crate::terminal::backend::Tab;
use crate::terminal::layout::{ProfileName, no_such};

const THEME_KEY: &str = "TabStyleWithAutomaticOption";
/// In the order of iTerm2's numbers for them.
const THEMES: [Theme; 6] =
    [Theme::Light, Theme::Dark, Theme::LightHc, Theme::DarkHc, Theme::Automatic, Theme::Minimal];

/// What an agent is shown of a profile. Its commands and triggers can hold secrets.
const LOOKS: [(&str, &str); 10] = [
    ("guid", "Guid"),
    ("name", "Name"),
    ("font", "Normal Font"),
    ("background_color", "Background Color"),
    ("foreground_color", "Foreground Color"),
    ("cursor_color", "Cursor Color"),
    ("selection_color", "Selection Color"),
    ("transparency", "Transparency"),
    ("blur", "Blur"),
    ("badge_text", "Badge Text"),
];

impl wire::Profile {
    fn get(&self, key: &str) -> Value {
        let pair = self.properties.iter().find(|pair| pair.key() == key);
        pair.and_then(|pair| parse(pair.value()).ok()).unwrap_or_default()
    }
}

impl Iterm2 {
    async fn preference(
        &self,
        request: wire::Preference,
    ) -> Result<wire::PreferenceResult, Failure> {
        Ok(self
            .ask(wire::Preferences { requests: vec![request] })
            .await?
            .results
            .pop()
            .unwrap_or_default())
    }

    async fn preferred<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<T, Failure> {
        let get = Some(wire::Id { id: Some(key.into()) });
        parse(
            self.preference(wire::Preference { set: None, get })
                .await?
                .got
                .unwrap_or_default()
                .value(),
        )
    }

    pub(super) async fn version(&self) -> Result<String, Failure> {
        self.preferred("iTerm Version").await
    }

    pub(super) async fn theme(&self) -> Result<Theme, Failure> {
        let number: usize = self.preferred(THEME_KEY).await?;
        THEMES.get(number).copied().ok_or_else(|| {
            let message = format!("iTerm2 has theme {number}, which termgate does not know");
            Failure::new(Code::Unsupported, message, "Ask the person")
        })
    }

    pub(super) async fn set_theme(&self, theme: Theme) -> Result<(), Failure> {
        let value = THEMES.iter().position(|it| *it == theme).map(|number| number.to_string());
        let set = Some(wire::Pair { key: Some(THEME_KEY.into()), value });
        let result = self.preference(wire::Preference { set, get: None }).await?;
        check(result.set.map_or(Some(-1), |done| done.status), "set its theme")
    }

    /// With no `keys`, with all their properties.
    async fn profiles(&self, keys: &[&str]) -> Result<Vec<wire::Profile>, Failure> {
        let keys = keys.iter().map(ToString::to_string).collect();
        Ok(self.ask(wire::ListProfiles { keys }).await?.profiles)
    }

    async fn profile(&self, name: &str, keys: &[&str]) -> Result<wire::Profile, Failure> {
        let found = self.profiles(keys).await?.into_iter().find(|it| it.get("Name") == name);
        found.ok_or_else(|| no_such("profile", name, "profile_list"))
    }

    pub(super) async fn profile_names(&self) -> Result<Vec<ProfileName>, Failure> {
        let name = |profile: &wire::Profile| {
            let text = |key| profile.get(key).as_str().map(String::from);
            Some(ProfileName { guid: text("Guid"), name: text("Name")? })
        };
        Ok(self.profiles(&["Guid", "Name"]).await?.iter().filter_map(name).collect())
    }

    pub(super) async fn looks(&self, name: &str) -> Result<Map<String, Value>, Failure> {
        let profile = self.profile(name, &LOOKS.map(|(_, key)| key)).await?;
        Ok(LOOKS.iter().map(|(field, key)| (field.to_string(), profile.get(key))).collect())
    }

    /// To the session's own copy of its profile, which keeps its identity.
    pub(super) async fn apply_profile(&self, tab: &Tab, name: &str) -> Result<(), Failure> {
        let mut properties = self.profile(name, &[]).await?.properties;
        properties.retain(|pair| pair.key() != "Guid");
        check(
            self.ask(wire::Assign { session: id(tab), properties }).await?.status,
            "apply the profile",
        )
    }
}
