//! Keeps a listing of every terminal from waiting each time for a back end that has hung.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use tokio::time::timeout;

const PATIENCE_WITH_HUNG: Duration = Duration::from_millis(250);

/// Whether one has timed out, and not answered since.
#[derive(Clone, Default)]
pub struct Suspicion(Arc<AtomicBool>);

impl Suspicion {
    pub fn set(&self, seems_hung: bool) {
        self.0.store(seems_hung, SeqCst);
    }

    /// `None` if it is under suspicion and does not answer at once.
    pub async fn unless_hung<T: Send + 'static>(
        &self,
        question: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        if !self.0.load(SeqCst) {
            return Some(question.await);
        }
        // It goes on by itself, so that one that is only slow is found to work.
        timeout(PATIENCE_WITH_HUNG, tokio::spawn(question)).await.ok()?.ok()
    }
}
