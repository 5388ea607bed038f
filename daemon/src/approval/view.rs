//! A request in the person's words: the one view that every surface draws.

use termgate_proto::control::{HeadlessView, RequestView};
use termgate_proto::values::Level;

use super::{Reason, Request, view_settings};
use crate::action::{Launch, Mode, Operation};
use crate::policy::{Change, Part};

impl Request {
    pub fn view(&self) -> RequestView {
        let rule = self.verdict.as_ref().and_then(|verdict| verdict.rule.as_ref());
        let target = self.target.as_ref();
        let stdin = match &self.operation {
            Operation::Launch(launch) => launch.stdin.clone(),
            _ => None,
        };
        let settings = self.reasons.iter().flat_map(|reason| match reason {
            Reason::HostSettings(settings) => view_settings::lines(settings),
            _ => Vec::new(),
        });
        RequestView {
            id: self.id,
            tool: self.tool.clone(),
            title: self.title(),
            host: self.host.to_string(),
            orphaned: !self.host.process.is_alive(),
            tty: self.operation.tty().cloned(),
            terminal: target.map(|target| target.name.clone()),
            cwd: self.cwd(),
            command: self.operation.command().map(String::from),
            headless: Box::new(HeadlessView {
                shell: self.launchpad.as_ref().map(|pad| pad.site.program.clone()),
                stdin,
                settings: settings.collect(),
            }),
            pattern: self.change().map(|change| change.pattern.clone()),
            reasons: self.reasons.iter().filter_map(|reason| self.explain(reason)).collect(),
            warnings: self.reasons.iter().filter_map(|reason| self.warn(reason)).collect(),
            matched_pattern: rule.map(|rule| rule.pattern.clone()),
            matched_description: rule.and_then(|rule| rule.description.clone()),
            writes: self.operation.writes(),
            created_at: self.created_at,
            expires_at: self.expires_at,
        }
    }

    pub fn title(&self) -> String {
        let deed = match (&self.operation, self.change().map(|change| (change.from, change.to))) {
            (_, Some((None, Some(to)))) => return format!("Add a {to} rule"),
            (_, Some((Some(from), None))) => return format!("Remove a {from} rule"),
            (_, Some((Some(from), Some(to)))) => {
                return format!("Change a rule from {from} to {to}");
            }
            (Operation::EditPolicy(_), _) => return "Change the policy".into(),
            (Operation::Open { .. }, _) => return "Open a terminal".into(),
            (Operation::Read { .. } | Operation::AwaitIdle { .. }, _) => {
                return "Share a terminal".into();
            }
            (Operation::Clear { .. }, _) => "clear a terminal",
            (Operation::Close { .. }, _) => "close a terminal",
            _ if self.reasons.contains(&Reason::TypeIntoProgram) => "type into a busy terminal",
            (Operation::Stop { .. }, _) => "stop a process",
            (Operation::Launch(Launch { mode: Mode::Background { .. }, .. }), _) => {
                "start a background process"
            }
            (Operation::Execute { .. } | Operation::Launch(_), _) => "run a command",
        };
        if self.settings_to_approve().is_some() {
            return format!("Approve a host's settings, then {deed}");
        }
        match self.reasons.contains(&Reason::Share) {
            true => format!("Share, then {deed}"),
            false => deed[..1].to_uppercase() + &deed[1..],
        }
    }

    fn change(&self) -> Option<&Change> {
        self.reasons.iter().find_map(|reason| match reason {
            Reason::Policy(change) => Some(change),
            _ => None,
        })
    }

    fn explain(&self, reason: &Reason) -> Option<String> {
        match reason {
            Reason::Share => Some(
                "Until it closes or you unshare it, agents can read this terminal, scrollback \
                 included, and run safe commands in it."
                    .into(),
            ),
            Reason::Command => {
                // The command is shown whole; this only points at the parts that matter.
                const MAX_PARTS: usize = 3;
                let asking =
                    self.verdict.as_ref()?.parts.iter().filter(|part| part.level > Level::Safe);
                let mut reasons: Vec<String> = asking.map(Part::explanation).collect();
                if reasons.len() > MAX_PARTS {
                    let more = reasons.split_off(MAX_PARTS).len();
                    reasons.push(format!("and for {more} more reasons"));
                }
                Some(format!("Asks because {}.", reasons.join("; ")))
            }
            Reason::HostSettings(_) => {
                Some("A host with exactly these settings will not ask again.".into())
            }
            Reason::Clear => Some("Its screen and scrollback will be erased.".into()),
            Reason::Policy(change) => {
                Some(format!("Described as “{}”.", change.description.as_ref()?))
            }
            Reason::TypeIntoProgram | Reason::CloseBusy => None,
        }
    }

    fn warn(&self, reason: &Reason) -> Option<String> {
        let program = || self.target.as_ref().map(|target| &target.program);
        match reason {
            Reason::TypeIntoProgram => {
                Some(format!("This goes to {}, which is running, not to a prompt.", program()?))
            }
            Reason::CloseBusy => Some(format!("This ends {}, which is running there.", program()?)),
            Reason::HostSettings(settings) => Some(view_settings::warning(settings).into()),
            Reason::Policy(Change { from: Some(Level::Forbidden), .. }) => {
                Some("This weakens a FORBIDDEN rule: what it blocks could then run.".into())
            }
            Reason::Policy(Change { to: Some(Level::Safe), .. }) => {
                Some("Commands that match will run without asking you.".into())
            }
            Reason::Policy(Change { from: Some(Level::RequiresApproval), to: None, .. }) => {
                Some("Commands that it makes ask may then run without asking you.".into())
            }
            Reason::Share | Reason::Command | Reason::Clear | Reason::Policy(_) => None,
        }
    }
}
