//! What the daemon adds to a bare environment, such as launchd's.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use crate::os::{self, Platform};

/// The variables to set. Once they are set, there are none.
pub fn missing(
    platform: Platform,
    get: impl Fn(&str) -> Option<OsString>,
) -> Vec<(&'static str, OsString)> {
    let get = |name| get(name).filter(|value| !value.is_empty());
    let path =
        Some(full_path(platform, get("PATH"))).filter(|path| get("PATH").as_ref() != Some(path));
    let has_locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().any(|name| get(name).is_some());
    let locale = (!has_locale).then(|| ("LANG", os::UTF8_LOCALE.into()));
    path.map(|path| ("PATH", path)).into_iter().chain(locale).collect()
}

/// `path` and then the usual folders, so that the person's own order wins.
pub(super) fn full_path(platform: Platform, path: Option<OsString>) -> OsString {
    let mut path = path.unwrap_or_default();
    let usual = match platform {
        // Homebrew on Apple silicon and on Intel, MacPorts, and the system's own.
        Platform::MacOs => {
            "/opt/homebrew/bin:/usr/local/bin:/opt/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
        }
        Platform::Linux if path.is_empty() => "/usr/local/bin:/usr/bin:/bin",
        Platform::Linux => return path,
    };
    for folder in usual.split(':') {
        if !env::split_paths(&path).any(|listed| listed == Path::new(folder)) {
            path.push(if path.is_empty() { "" } else { ":" });
            path.push(folder);
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn only_what_is_lacking_is_added_and_only_once() {
        for (platform, given, expected) in [
            (Platform::MacOs, &[("PATH", "/usr/bin:/bin")][..], &["PATH", "LANG"][..]),
            (Platform::MacOs, &[("PATH", ""), ("LC_ALL", "C")], &["PATH"]),
            (Platform::Linux, &[("LANG", "")], &["PATH", "LANG"]),
            (Platform::Linux, &[("PATH", "/mine"), ("LC_CTYPE", "ja_JP.UTF-8")], &[]),
        ] {
            let mut set: HashMap<_, OsString> =
                given.iter().map(|&(name, value)| (name, value.into())).collect();
            let added = missing(platform, |name| set.get(name).cloned());
            assert_eq!(added.iter().map(|(name, _)| *name).collect::<Vec<_>>(), expected);
            set.extend(added);
            assert_eq!(missing(platform, |name| set.get(name).cloned()), []);
        }
    }
}
