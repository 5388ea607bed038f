//! What a grant means. Who holds one, and for how long, is not the policy's concern.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What one grant allows. It is stored, so this is a file format. Paths have their links resolved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Scope {
    Edit { folder: PathBuf },
}
