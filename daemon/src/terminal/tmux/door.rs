//! Lets one client at a time attach to a server, while termgate does nothing else to it.
//!
//! Before 3.7, the server crashes if it has news for a control client that is still introducing
//! itself (tmux's issue 4980). Another client's coming or going is such news, as is a paste.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::process::Stdio;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::process::{Child, Command};
use tokio::sync::{OwnedRwLockWriteGuard, RwLock, RwLockReadGuard};
use tokio::time::timeout;

use super::control::{ATTACH_DEADLINE, DEADLINE, Error};
use crate::os;

/// Our ends of one client's input and output. It leaves when either is closed.
type Pipes = [OwnedFd; 2];

#[derive(Clone, Default)]
pub struct Door {
    lock: Arc<RwLock<()>>,
    inside: Arc<Mutex<Vec<Weak<Pipes>>>>,
}

/// Held until a client has attached.
pub struct Entering {
    keeper: Option<Child>,
    _alone: OwnedRwLockWriteGuard<()>,
}

impl Door {
    pub async fn enter(&self) -> Result<Entering, Error> {
        let alone = timeout(DEADLINE, self.lock.clone().write_owned()).await;
        let _alone = alone.map_err(|_| Error::TimedOut)?;
        Ok(Entering { keeper: self.keeper(), _alone })
    }

    /// Held while changing anything, or detaching.
    pub async fn keep_shut(&self) -> Result<RwLockReadGuard<'_, ()>, Error> {
        timeout(DEADLINE, self.lock.read()).await.map_err(|_| Error::TimedOut)
    }

    /// The client counts as inside until the result is dropped.
    pub fn admit(&self, input: BorrowedFd, output: BorrowedFd) -> io::Result<Arc<Pipes>> {
        let pipes = Arc::new([input.try_clone_to_owned()?, output.try_clone_to_owned()?]);
        let mut inside = self.inside.lock();
        inside.retain(|other| other.strong_count() > 0);
        inside.push(Arc::downgrade(&pipes));
        Ok(pipes)
    }

    /// A process that holds the other clients' pipes, or they would leave if the daemon died now.
    fn keeper(&self) -> Option<Child> {
        let inside: Vec<_> = self.inside.lock().iter().filter_map(Weak::upgrade).collect();
        if inside.is_empty() {
            return None;
        }
        let mut keeper = Command::new("sleep");
        keeper.arg(ATTACH_DEADLINE.as_secs().to_string()).process_group(0).kill_on_drop(true);
        keeper.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let pipes = inside.iter().flat_map(|pipes| pipes.iter().map(AsRawFd::as_raw_fd));
        os::pass_on(keeper.as_std_mut(), pipes.collect());
        keeper.spawn().ok()
    }
}

impl Entering {
    pub async fn finish(self) {
        if let Some(mut keeper) = self.keeper {
            let _ = keeper.kill().await;
        }
    }
}
