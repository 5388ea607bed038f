//! What the layout tools may learn without a request.

use termgate_proto::catalogue::Tool;
use termgate_proto::reply::Failure;
use termgate_proto::values::BackendKind;

use crate::action::{Action, Query};
use crate::gate::decide::{self, Access};
use crate::gate::{Call, Gate, headless};
use crate::terminal::layout::{Map, Question, Report, windows};

impl Gate {
    /// For a tool that has to look before it knows its action. [`Gate::handle`] checks again.
    pub fn admit(&self, call: &Call, tool: &Tool) -> Result<(), Failure> {
        decide::check_tier(tool, call.host_tier, &self.settings.config())?;
        headless::check_reach(tool.name, &Action::Query(Query::Terminals), &call.shim.settings)
    }

    /// So that no terminal is opened for a command that cannot run. It is judged in full there.
    pub fn check_not_forbidden(&self, command: &str) -> Result<(), Failure> {
        decide::check_verdict(Some(&self.judge(command, None, &[])))
    }

    pub async fn default_backend(&self) -> Result<BackendKind, Failure> {
        self.terminals.default_backend().await
    }

    pub async fn map(&self, only: Option<BackendKind>) -> Result<Map, Failure> {
        let mut map = self.terminals.map(only).await;
        for pane in &mut map.panes {
            pane.shared = self.access(&pane.terminal.id)? == Access::Shared;
        }
        self.changed.send_replace(());
        Ok(map)
    }

    pub(in crate::gate) async fn tell(
        &self,
        call: &Call,
        question: Question,
    ) -> Result<Report, Failure> {
        let map = async |only| {
            let map = self.map(only).await?;
            call.warnings.lock().extend(map.faults.iter().map(|(_, fault)| fault.clone()));
            Ok::<_, Failure>(map)
        };
        Ok(match question {
            Question::Sessions => Report::Sessions(map(None).await?),
            Question::TmuxSessions => Report::TmuxSessions(map(Some(BackendKind::Tmux)).await?),
            Question::Focus => Report::Focus(map(None).await?),
            Question::Tabs { window } => {
                let mut map = map(None).await?;
                if let Some(id) = window {
                    map.window(Some(&id))?;
                    map.panes.retain(|pane| pane.seat.window_id == id);
                }
                Report::Tabs(map)
            }
            Question::Windows => {
                let (map, mut geometries) = (map(None).await?, Vec::new());
                for first in windows(&map.panes).map(|panes| &panes[0]).collect::<Vec<_>>() {
                    let geometry = self.terminals.geometry(first).await;
                    call.warnings.lock().extend(geometry.as_ref().err().cloned());
                    geometries.push(geometry.unwrap_or_default());
                }
                Report::Windows(map, geometries)
            }
            Question::App(kind, topic) => {
                Report::App(kind, self.terminals.tell(kind, &topic, self.store.folder()).await?)
            }
        })
    }
}
