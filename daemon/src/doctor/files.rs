//! The person's two files.

use termgate_proto::check::Check;
use termgate_proto::paths::Paths;

use crate::settings::Settings;

pub fn examine(paths: &Paths) -> [Check; 2] {
    let settings = Settings::new(paths);
    let faults = [
        ("config.toml", settings.config().fault),
        ("safety.json", settings.safety.current().fault),
    ];
    faults.map(|(name, fault)| {
        let path = paths.config_dir.join(name);
        match fault {
            Some(fault) => super::failed(name, fault),
            None if path.exists() => Check::ok(name, path.display()),
            None => Check::ok(name, "there is none, so the defaults apply"),
        }
    })
}
