//! What `termgate setup` installs.

use termgate_proto::check::Check;

use crate::os::Platform;
use crate::setup::Machine;
use crate::setup::bundle::{self, Bundle};
use crate::setup::launchd::Job;
use crate::setup::login::LoginItem;

const SET_UP: &str = "Run `termgate setup`";

pub fn examine(machine: &Machine) -> impl Iterator<Item = Check> {
    let app = (machine.platform == Platform::MacOs).then(|| app(&Bundle::of(machine)));
    app.into_iter().chain([login_item(machine)])
}

fn app(bundle: &Bundle) -> Check {
    const NAME: &str = "Termgate.app";
    if !bundle.is_installed() {
        return Check::failed(
            NAME,
            "not installed, so macOS may not list or keep termgate's permissions",
            SET_UP,
        );
    }
    if !bundle.is_current() {
        return Check::failed(NAME, "it holds another build of termgate than this one", SET_UP);
    }
    match (bundle.verify(), bundle.identity().as_str()) {
        (Err(error), _) => {
            Check::failed(NAME, format!("its signature is broken: {error:#}"), SET_UP)
        }
        (_, bundle::AD_HOC) => {
            Check::ok(NAME, "signed ad hoc, so its permissions last until the next upgrade")
        }
        (_, identity) => Check::ok(NAME, format!("signed by {identity}")),
    }
}

fn login_item(machine: &Machine) -> Check {
    const NAME: &str = "login item";
    match LoginItem::installed(machine) {
        None => Check::warning(
            NAME,
            "there is none, so termgate starts at an agent's first call",
            SET_UP,
        ),
        Some(LoginItem::LaunchAgent) if !Job::of(machine).is_loaded() => Check::warning(
            NAME,
            "launchd has not loaded it",
            "Switch on Termgate in System Settings > General > Login Items, then run `termgate setup`",
        ),
        Some(item) => Check::ok(NAME, item.file(machine).display()),
    }
}
