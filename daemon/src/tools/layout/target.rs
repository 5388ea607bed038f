//! Tabs by index, and panes by tmux's `session:window.pane`. No target is ever handed to tmux.

use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::{IdOrIndex, Tty};

use crate::terminal::layout::{Map, Pane, TmuxSeat, not_found};

pub fn tab<'a>(map: &'a Map, window: Option<&str>, wanted: IdOrIndex) -> Result<&'a Pane, Failure> {
    let index = match wanted {
        IdOrIndex::Index(index) => index.get() as usize,
        IdOrIndex::Either(text) => {
            let text = String::from(text);
            match (map.tab(Some(&text)), text.parse()) {
                (Ok(pane), _) if window.is_none_or(|id| pane.seat.window_id == id) => {
                    return Ok(pane);
                }
                (_, Ok(index)) => index,
                _ => return Err(not_found(format!("there is no tab {text:?} there"), "tab_list")),
            }
        }
    };
    let tabs = map.tabs_of(&map.window(window)?.seat.window_id);
    let missing = || not_found(format!("the window has no tab at index {index}"), "tab_list");
    tabs.get(index).map(|panes| &panes[0]).ok_or_else(missing)
}

/// The tab `step` places from the focused one, wrapping round.
pub fn neighbour(map: &Map, step: isize) -> Result<&Pane, Failure> {
    let seat = &map.focused()?.seat;
    let tabs = map.tabs_of(&seat.window_id);
    let at = tabs.iter().position(|panes| panes[0].seat.tab_id == seat.tab_id).unwrap_or(0);
    Ok(&tabs[(at as isize + step).rem_euclid(tabs.len() as isize) as usize][0])
}

pub fn pane(map: &Map, target: Option<&str>) -> Result<Tty, Failure> {
    let Some(target) = target else { return Ok(map.focused()?.seat.tty.clone()) };
    let here = map.focused().ok().and_then(|pane| pane.seat.tmux.as_ref());
    let whole = match (target.chars().next(), here) {
        (Some(':'), Some(here)) => format!("{}{target}", here.session),
        (Some('.'), Some(here)) => format!("{}:{target}", here.session),
        _ => target.into(),
    };
    let is_it = |pane: &&Pane| pane.seat.tmux.as_ref().is_some_and(|at| names(&whole, pane, at));
    let mut found: Vec<&Tty> = map.panes.iter().filter(is_it).map(|pane| &pane.seat.tty).collect();
    found.dedup();
    match found[..] {
        [tty] => Ok(tty.clone()),
        [] => Err(not_found(format!("there is no tmux pane {target:?}"), "list_tmux_sessions")),
        _ => Err(Failure::new(
            Code::InvalidArguments,
            format!("{target:?} names {} panes", found.len()),
            "Use the tty that list_tmux_sessions gives",
        )),
    }
}

/// Names can hold `:` and `.`, so the target is compared with each way to name the pane.
fn names(target: &str, pane: &Pane, at: &TmuxSeat) -> bool {
    let seat = &pane.seat;
    let is_id = |id: &str, name: &str| id.rsplit(':').next() == Some(name);
    if target == seat.tty.as_str()
        || target == at.pane_id
        || seat.is_active && is_id(&seat.tab_id, target)
    {
        return true;
    }
    // Some versions of tmux turn those two into `_` in a session's name.
    let is_session = |name: &str| {
        name == at.session
            || is_id(&seat.window_id, name)
            || name.replace([':', '.'], "_") == at.session
    };
    let is_window = |name: &str| {
        name == at.window_index.to_string()
            || name == pane.tab_name()
            || name.is_empty() && seat.in_active_tab
    };
    let is_place = |place: &str| {
        let window = place.strip_suffix(&format!(".{}", at.pane_index));
        window.is_some_and(is_window) || seat.is_active && is_window(place)
    };
    is_session(target) && is_place("")
        || target
            .match_indices(':')
            .any(|(colon, _)| is_session(&target[..colon]) && is_place(&target[colon + 1..]))
}
