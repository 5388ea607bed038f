//! How each back end is doing, for `termgate doctor`.

use futures_util::future::join_all;
use termgate_proto::reply::Failure;
use termgate_proto::values::BackendKind;

use super::Terminals;

pub struct Survey {
    pub kind: BackendKind,
    pub terminals: usize,
    pub faults: Vec<Failure>,
}

impl Terminals {
    pub async fn survey(&self) -> Vec<Survey> {
        join_all(self.backends.iter().map(|backend| async {
            let listing = backend.list().await;
            Survey { kind: backend.kind(), terminals: listing.tabs.len(), faults: listing.faults }
        }))
        .await
    }
}
