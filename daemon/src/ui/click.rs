//! What a click means, and carrying it out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use termgate_proto::control::Choice;
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::{RequestId, Tty};

use super::review;
use crate::gate::{Alert, Consent, Gate};
use crate::os::{self, Clicked};

/// Each item carries its own as its id, so none can be taken for another's.
#[derive(Debug, Serialize, Deserialize)]
pub enum Click {
    Allow(RequestId, Option<Choice>),
    Deny(RequestId),
    Review(RequestId),
    /// Whichever request is oldest.
    ReviewNext,
    Revoke(String),
    SetShared {
        tty: Tty,
        pid: u32,
        shared: bool,
    },
    Reveal(Tty),
    LookForTerminals,
    StopProcess(String),
    ForgetHostSettings,
    OpenPolicy,
    OpenReport,
    Pause,
    Resume,
    Quit,
}

impl Click {
    pub fn of(clicked: &Clicked) -> Option<Self> {
        serde_json::from_str(clicked.id()).ok()
    }

    pub fn id(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

pub async fn obey(gate: Arc<Gate>, clicked: Clicked) {
    if let Some(click) = Click::of(&clicked)
        && let Err(failure) = carry_out(&gate, click, Consent::by_click(&clicked)).await
    {
        tracing::warn!("a click came to nothing: {}", failure.message);
        gate.alert(Alert::Notice { title: "That did not work".into(), body: failure.to_string() });
    }
    gate.changed.send_replace(());
}

async fn carry_out(gate: &Gate, click: Click, consent: Consent) -> Result<(), Failure> {
    let by = consent.decider();
    match click {
        Click::Allow(id, grant) => gate.approve(id, grant, consent)?,
        Click::Deny(id) => gate.deny(id, by, None)?,
        Click::Review(id) => drop(review::request(gate, id).await?),
        Click::ReviewNext => {
            if let Some(view) = gate.pending().first() {
                review::request(gate, view.id).await?;
            }
        }
        Click::Revoke(id) => gate.revoke(&id, by)?,
        Click::SetShared { tty, pid, shared } => match gate.identify(&tty).await? {
            // The terminal that the menu showed has closed, and another has its tty.
            terminal if terminal.shell.pid != pid => {}
            terminal if shared => gate.share(&terminal, consent)?,
            terminal => gate.unshare(&terminal, by)?,
        },
        Click::Reveal(tty) => gate.reveal(&tty).await?,
        Click::LookForTerminals => drop(gate.look_for_terminals().await),
        Click::StopProcess(id) => gate.stop_for_person(&id, by).await?,
        Click::ForgetHostSettings => gate.forget_approved_settings(by)?,
        Click::OpenPolicy => open(gate.policy_file()).await?,
        Click::OpenReport => open(gate.write_report().await).await?,
        Click::Pause => gate.pause(by)?,
        Click::Resume => gate.resume(consent)?,
        Click::Quit => gate.stopping.cancel(),
    }
    Ok(())
}

async fn open(file: anyhow::Result<std::path::PathBuf>) -> Result<(), Failure> {
    let opened = async {
        let file = file?;
        let status = tokio::process::Command::new(os::OPENER)
            .arg(&file)
            .stdin(std::process::Stdio::null())
            .status()
            .await;
        anyhow::ensure!(
            status.is_ok_and(|it| it.success()),
            "{} cannot open {}",
            os::OPENER,
            file.display()
        );
        Ok(())
    };
    opened.await.map_err(|error| {
        Failure::new(Code::BackendFailed, format!("{error:#}"), "Open it yourself")
    })
}
