//! A notification for each request, taken back once it is answered.

use std::collections::HashSet;
use std::sync::mpsc;

use termgate_proto::control::RequestView;
use termgate_proto::values::RequestId;

use super::card::Card;
use crate::os::Notifier;
use crate::text::{abridged, visible};

pub enum News {
    Waiting(Vec<RequestView>),
    Reminder(RequestId),
}

/// Notifying blocks, and a notification server can hang, so it has a thread of its own.
pub fn spawn() -> mpsc::Sender<News> {
    let (sender, inbox) = mpsc::channel();
    std::thread::spawn(move || {
        let (mut notifier, mut waiting) = (Notifier::default(), Vec::<RequestView>::new());
        for news in inbox {
            let mut fresh = HashSet::new();
            match news {
                News::Reminder(id) => fresh.extend([id]),
                News::Waiting(now) => {
                    fresh.extend(now.iter().map(|view| view.id));
                    for earlier in std::mem::replace(&mut waiting, now) {
                        if !fresh.remove(&earlier.id) {
                            notifier.withdraw(earlier.id);
                        }
                    }
                }
            }
            for view in waiting.iter().filter(|view| fresh.contains(&view.id)) {
                if let Err(error) = notifier.show(view.id, &format!("{}?", view.title), &body(view))
                {
                    tracing::warn!("cannot show a notification: {error}");
                }
            }
        }
    });
    sender
}

/// It has no buttons, since it may show only part of the request.
fn body(view: &RequestView) -> String {
    let card = Card::of(view);
    let mut lines: Vec<String> =
        view.warnings.iter().map(|warning| format!("⚠ {}", visible(warning))).collect();
    lines.extend(card.subject.iter().take(3).cloned());
    lines.extend((card.subject.len() > 3).then(|| "…".into()));
    lines.extend(view.terminal.iter().map(|name| format!("In {}", abridged(name, 50))));
    lines.push("Answer in termgate's menu.".into());
    lines.join("\n")
}
