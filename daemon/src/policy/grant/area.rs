//! Where a grant for a command holds. What `make` does depends on where it runs.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folders::checkout;
use crate::policy::{Files, Places};
use crate::text::visible;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Area {
    folder: PathBuf,
    /// False for a folder that is no project, such as the home folder.
    and_below: bool,
}

/// Everywhere, which is what a stored grant that names no folder was given for.
impl Default for Area {
    fn default() -> Self {
        Self { folder: "/".into(), and_below: true }
    }
}

impl Area {
    /// The project of a command that starts in `start`, and runs in one of `folders`.
    pub(in crate::policy) fn around(
        start: &Path,
        folders: &[PathBuf],
        places: &Places,
        files: &dyn Files,
    ) -> Option<Self> {
        let first = folders.first()?;
        let projects = checkout(first, files)
            .into_iter()
            .chain([start])
            .chain(folders.iter().map(PathBuf::as_path))
            .filter(|folder| places.can_grant(folder, files))
            .map(|folder| Self { folder: folder.into(), and_below: true });
        let mut areas = projects.chain([Self { folder: first.clone(), and_below: false }]);
        areas.find(|area| area.holds(folders) && area.folder.to_str().is_some())
    }

    pub(super) fn holds(&self, folders: &[PathBuf]) -> bool {
        folders
            .iter()
            .all(|it| *it == self.folder || self.and_below && it.starts_with(&self.folder))
    }

    /// `path` as it is seen from the top of the area, or whole if it lies outside.
    pub(super) fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.folder).unwrap_or(path)
    }
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let extent = if self.and_below { "and below" } else { "only" };
        write!(f, "in {} {extent}", visible(&self.folder.to_string_lossy()))
    }
}
