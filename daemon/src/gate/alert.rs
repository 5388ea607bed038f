//! What the person should hear of, beyond the requests that wait.

use termgate_proto::values::RequestId;

use super::Gate;
use crate::terminal::Terminal;

#[derive(Clone, Debug, PartialEq)]
pub enum Alert {
    /// Puts a request in front of the person again.
    Reminder(RequestId),
    Notice {
        title: String,
        body: String,
    },
}

impl Alert {
    pub fn password(terminal: &Terminal) -> Self {
        Self::Notice {
            title: "A password is needed".into(),
            body: format!(
                "{} ({}) is asking for one. Only you can type it.",
                terminal.tab.name, terminal.id.tty
            ),
        }
    }
}

impl Gate {
    pub fn alert(&self, alert: Alert) {
        let _ = self.alerts.send(alert);
    }
}
