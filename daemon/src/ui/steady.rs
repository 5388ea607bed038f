//! Keeps a click meant for one request from allowing another that has just taken its place.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use termgate_proto::values::RequestId;

/// Longer than a hand takes to notice that the menu has changed.
const SETTLING: Duration = Duration::from_millis(1000);

#[derive(Default)]
pub struct Steady {
    rows: Vec<RequestId>,
    moved_at: HashMap<RequestId, Instant>,
    /// A click closes the menu, so what changes because of one changes under no pointer.
    was_clicked: bool,
}

impl Steady {
    pub fn show(&mut self, rows: Vec<RequestId>, now: Instant) {
        if rows == self.rows {
            return;
        }
        self.moved_at.retain(|id, _| rows.contains(id));
        if !std::mem::take(&mut self.was_clicked) {
            let moved = self.rows.iter().zip(&rows).filter(|(before, now)| before != now);
            self.moved_at.extend(moved.map(|(_, id)| (*id, now)));
        }
        self.rows = rows;
    }

    /// Whether a click that allows `request` counts.
    pub fn allows(&self, request: RequestId, now: Instant) -> bool {
        self.moved_at.get(&request).is_none_or(|moved| now.duration_since(*moved) >= SETTLING)
    }

    pub fn answer(&mut self) {
        self.was_clicked = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_request_that_has_just_moved_under_the_pointer_is_held_back() {
        let ([a, b, c], now) = ([(); 3].map(|()| RequestId::random()), Instant::now());
        let mut steady = Steady::default();
        steady.show(vec![a], now);
        steady.show(vec![a, b, c], now);
        assert!(steady.allows(a, now) && steady.allows(b, now));
        steady.answer();
        steady.show(vec![b, c], now);
        assert!(steady.allows(b, now));
        steady.show(vec![c], now);
        assert!(!steady.allows(c, now) && steady.allows(c, now + SETTLING));
    }
}
