//! Keeps a listing of every terminal from waiting each time for something that has hung.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use termgate_proto::reply::Failure;
use tokio::time::timeout;

pub const FOR_A_SERVER: Duration = Duration::from_millis(250);
/// Longer, since one may be waiting for a server of its own before it tells of the others.
pub const FOR_A_BACKEND: Duration = FOR_A_SERVER.saturating_mul(2);

/// How it timed out, unless it has answered since.
#[derive(Clone, Default)]
pub struct Suspicion(Arc<Mutex<Option<Failure>>>);

impl Suspicion {
    pub fn set(&self, time_out: Option<&Failure>) {
        *self.0.lock() = time_out.cloned();
    }

    /// Fails as it did before, if it is under suspicion and does not answer within `patience`.
    pub async fn unless_hung<T: Send + 'static>(
        &self,
        patience: Duration,
        question: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Failure> {
        let earlier = self.0.lock().clone();
        let Some(earlier) = earlier else { return Ok(question.await) };
        // It goes on by itself, so that one that is only slow is found to work.
        let answer = timeout(patience, tokio::spawn(question)).await;
        answer.ok().and_then(Result::ok).ok_or(earlier)
    }
}
