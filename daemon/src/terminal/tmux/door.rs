//! Lets one client at a time attach to a server, while termgate does nothing else to it.
//!
//! Before 3.7, the server crashes if it has news for a control client that is still introducing
//! itself (tmux's issue 4980). Another client's coming or going is such news, as is a paste.

use std::sync::Arc;

use tokio::sync::{OwnedRwLockWriteGuard, RwLock, RwLockReadGuard};
use tokio::time::timeout;

use super::control::{DEADLINE, Error};

#[derive(Clone, Default)]
pub struct Door(Arc<RwLock<()>>);

impl Door {
    pub async fn enter(&self) -> Result<OwnedRwLockWriteGuard<()>, Error> {
        timeout(DEADLINE, self.0.clone().write_owned()).await.map_err(|_| Error::TimedOut)
    }

    /// Held while changing anything, or detaching.
    pub async fn keep_shut(&self) -> Result<RwLockReadGuard<'_, ()>, Error> {
        timeout(DEADLINE, self.0.read()).await.map_err(|_| Error::TimedOut)
    }
}
