//! Who counts as the person.

use std::sync::atomic::Ordering;

use termgate_proto::reply::{Code, Failure};

use super::Gate;
use crate::audit::{Decider, Entry, Event};
use crate::os;
use crate::settings::CliConsent;

/// Proof that the person, and no agent, is behind an approval, a share or a resume.
#[derive(Clone, Copy)]
pub struct Consent(pub(super) Decider);

impl Consent {
    /// Needs a menu's own event, which no socket message can carry.
    pub fn by_click(_: &os::Clicked) -> Self {
        Self(Decider::Menu)
    }
}

impl Gate {
    pub async fn menu_is_visible(&self) -> bool {
        self.has_menu.load(Ordering::Relaxed) && os::menu_bar_is_visible().await
    }

    /// Whether process `pid` may do `deed` from the command line. A process can shed its ancestry,
    /// so this is best effort. A refusal is logged.
    pub async fn consent_from_cli(
        &self,
        pid: u32,
        deed: &str,
        menu_can: bool,
    ) -> Result<Consent, Failure> {
        let config = self.settings.config();
        let refused = |why: &str, hint: &str| {
            Failure::new(Code::NotPermitted, format!("this process may not {deed}: {why}"), hint)
        };
        let use_menu = "Use termgate's menu, or set approval.cli = \"always\" in config.toml";
        let refusal = match config.approval.cli {
            CliConsent::Never => {
                Some(config.fault.unwrap_or_else(|| refused("approval.cli is \"never\"", use_menu)))
            }
            CliConsent::Auto if menu_can && self.menu_is_visible().await => {
                Some(refused("there is a menu bar, which agents cannot reach", use_menu))
            }
            _ => self
                .agent_behind(pid)
                .map(|why| refused(why, "Run it yourself, in a terminal of your own")),
        };
        let Some(refusal) = refusal else { return Ok(Consent(Decider::Cli)) };
        self.store.transact(|tx| tx.log(&Entry::new(deed, Event::Refused).failed(&refusal)))?;
        Err(refusal)
    }

    fn agent_behind(&self, pid: u32) -> Option<&'static str> {
        let lineage: Vec<_> = os::lineage(pid).collect();
        let descends_from = |ancestor| lineage.iter().any(|process| process.id == ancestor);
        let mut driven = self
            .terminals
            .last_seen()
            .into_iter()
            .filter(|terminal| terminal.is_running_agent_command());
        if lineage.first().is_none_or(|process| process.terminal.is_none()) {
            Some("it has no controlling terminal")
        } else if lineage.iter().any(|process| process.id.pid == std::process::id()) {
            Some("it runs in one of termgate's own terminals")
        } else if self.presence.hosts().iter().any(|host| descends_from(host.process)) {
            Some("it descends from a connected MCP host")
        } else if driven.any(|terminal| descends_from(terminal.id.shell)) {
            Some("it descends from a command that an agent started")
        } else {
            None
        }
    }
}
