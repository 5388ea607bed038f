//! Keeps a click meant for one request from allowing another that has just taken its place.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use termgate_proto::values::RequestId;

/// Longer than a hand takes to notice that what it aims at has changed.
const SETTLING: Duration = Duration::from_millis(1000);

/// For the rows of the menu.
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

/// For a place on the screen where one window follows another.
pub struct Spot {
    vacated_at: Mutex<Option<Instant>>,
}

/// Held for as long as a window is in a [`Spot`].
pub struct Occupant<'a>(&'a Spot);

impl Spot {
    pub const fn new() -> Self {
        Self { vacated_at: Mutex::new(None) }
    }

    pub fn occupy(&self) -> Occupant<'_> {
        Occupant(self)
    }

    /// For how much longer a click here may be meant for a window that has gone.
    pub fn unsettled_for(&self, now: Instant) -> Duration {
        let vacated_at = *self.vacated_at.lock();
        vacated_at.map_or(Duration::ZERO, |at| (at + SETTLING).saturating_duration_since(now))
    }

    pub async fn settled(&self) {
        tokio::time::sleep(self.unsettled_for(Instant::now())).await;
    }
}

impl Drop for Occupant<'_> {
    fn drop(&mut self) {
        *self.0.vacated_at.lock() = Some(Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spot_is_unsettled_only_just_after_a_window_has_left_it() {
        let (spot, before) = (Spot::new(), Instant::now());
        let window = spot.occupy();
        assert!(spot.unsettled_for(before).is_zero());
        drop(window);
        assert!(spot.unsettled_for(before) >= SETTLING);
        assert!(spot.unsettled_for(Instant::now() + SETTLING).is_zero());
    }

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
