//! macOS's two permissions, as the process that asks has them.

use termgate_proto::check::Check;

use super::inside::unless_stuck;
use crate::os::permissions::{automation_status, has_accessibility};
use crate::setup::bundle;

const PRIVACY: &str = "System Settings > Privacy & Security";

pub async fn examine() -> Vec<Check> {
    let status = |id| unless_stuck(move || automation_status(id));
    let (terminal, events) =
        tokio::join!(status("com.apple.Terminal"), status("com.apple.systemevents"));
    // Where there is no such permission there is no check; a call that hangs gets one.
    let check = |app, status: Option<Option<i32>>| {
        (status != Some(None)).then(|| automation(app, status.flatten()))
    };
    [
        check(App::Terminal, terminal),
        check(App::SystemEvents, events),
        has_accessibility().map(accessibility),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[derive(Clone, Copy, PartialEq)]
enum App {
    Terminal,
    /// Sends the keys that open, clear and close a tab.
    SystemEvents,
}

fn automation(app: App, status: Option<i32>) -> Check {
    const REFUSED: i32 = -1743;
    const NOT_ASKED: i32 = -1744;
    const NOT_RUNNING: i32 = -600;
    let target = if app == App::Terminal { "Terminal" } else { "System Events" };
    let name = format!("Automation: {target}");
    let switch_on = format!(
        "Switch on Termgate > {target} in {PRIVACY} > Automation. If it is missing or already on, \
         run `tccutil reset AppleEvents {}` and macOS asks again",
        bundle::ID
    );
    match status {
        Some(0) => Check::ok(name, "allowed"),
        Some(REFUSED) if app == App::Terminal => Check::failed(name, "refused", switch_on),
        Some(REFUSED) => {
            Check::warning(name, "refused, so tabs cannot be opened or cleared", switch_on)
        }
        Some(NOT_ASKED) => Check::warning(
            name,
            "not asked for yet",
            "Click Allow when macOS asks, at the first use",
        ),
        Some(NOT_RUNNING) => Check::warning(
            name,
            format!("unknown while {target} is not running"),
            format!("Run `open -g -a '{target}'`, then `termgate doctor` again"),
        ),
        Some(other) => Check::failed(name, format!("macOS answered with error {other}"), switch_on),
        None => Check::failed(
            name,
            "macOS did not answer",
            "Answer any permission prompt that is showing, then try again",
        ),
    }
}

fn accessibility(granted: bool) -> Check {
    if granted {
        return Check::ok("Accessibility", "allowed");
    }
    Check::warning(
        "Accessibility",
        "not allowed, so termgate cannot press Terminal's keys for a new, cleared or closed tab",
        format!(
            "Add ~/Applications/Termgate.app in {PRIVACY} > Accessibility. If it is already on, it \
             is for an earlier build: run `tccutil reset Accessibility {}` and add it again",
            bundle::ID
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::render;

    #[test]
    fn each_status_has_its_verdict_and_remedy() {
        for (check, status, remedy) in [
            (automation(App::Terminal, Some(0)), "ok", "allowed"),
            (automation(App::Terminal, Some(-1743)), "FAIL", "Security > Automation"),
            (automation(App::SystemEvents, Some(-1743)), "warn", "Termgate > System Events"),
            (automation(App::Terminal, Some(-1744)), "warn", "Click Allow"),
            (automation(App::Terminal, Some(-600)), "warn", "open -g -a 'Terminal'"),
            (automation(App::Terminal, Some(-50)), "FAIL", "error -50"),
            (automation(App::Terminal, None), "FAIL", "prompt"),
            (accessibility(true), "ok", "allowed"),
            (accessibility(false), "warn", "Security > Accessibility"),
        ] {
            let shown = render(&[check]);
            assert!(shown.starts_with(status) && shown.contains(remedy), "{shown}");
        }
    }
}
