//! The real pointer and keyboard, on menus, notifications and dialogs.

use std::path::Path;
use std::time::Instant;

use super::desktop::{Desktop, MenuItem};
use super::{eventually, until};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    id: usize,
    x: usize,
    y: usize,
    width: usize,
    height: usize,
}

impl Desktop<'_> {
    /// Opens the menu, saves a screenshot, and clicks a request's answer.
    pub fn click(&self, request: &str, answer: &str, screenshot: &str) {
        self.click_path(&[request, answer], screenshot);
    }

    /// `path` leads through submenus, from a request to an item that answers it.
    pub fn click_path(&self, path: &[&str], screenshot: &str) {
        self.find(path);
        // Like a person, try again if the panel is not ready or redraws the menu meanwhile.
        eventually("the click is taken", || {
            self.run(
                "xdotool",
                &["key", "Escape", "Escape", "Escape", "mousemove", "12", "15", "click", "1"],
            );
            let (mut items, mut opened) = (self.menu(), Vec::new());
            let request = items.iter().find(|item| item.label.contains(path[0]))?.label.clone();
            for label in path {
                let is_next = |window: &Window| !opened.contains(window) && window.fits(&items);
                let window = soon(|| self.windows("--name", "wrapper").into_iter().find(is_next))?;
                opened.push(window);
                // An answer's label can also be a word in the lines above it.
                let at = match opened.len() {
                    1 => items.iter().position(|item| item.label == request)?,
                    _ => items.iter().rposition(|item| item.label.starts_with(label))?,
                };
                let y = window.height * (2 * rows(&items[..at]) + 1) / (2 * rows(&items));
                self.point(window, window.width / 2, y);
                items = items[at].items.clone();
            }
            self.shoot_and_click(screenshot);
            soon(|| self.menu().iter().all(|item| item.label != request).then_some(()))
        });
    }

    /// Clicks the notification and picks an action. Returns all that it offered, sorted.
    pub fn click_notification(&self, action: &str, screenshot: &str) -> Vec<String> {
        self.world.write("action", action);
        self.world.write("actions", "");
        let window = eventually("a notification shows", || self.windows("--class", "Dunst").pop());
        self.point(window, window.width / 2, window.height / 2);
        self.shoot_and_click(screenshot);
        until("it is answered", || self.notifications() == 0);
        let labels = self.world.file("actions");
        let mut labels: Vec<_> =
            labels.lines().map(|line| line[1..].split(" (").next().unwrap().to_owned()).collect();
        labels.sort();
        labels
    }

    pub fn dialog(&self) -> Option<Window> {
        self.windows("--name", "^termgate: .*\\?$").pop()
    }

    /// With no window manager, nothing else gives it the keyboard.
    pub fn await_dialog(&self) -> Window {
        let window = eventually("a dialog is drawn", || {
            self.dialog().filter(|it| !self.buttons(*it).is_empty())
        });
        self.run("xdotool", &["windowfocus", "--sync", &window.id.to_string()]);
        window
    }

    /// Counts from the right, and waits for that dialog to close.
    pub fn click_dialog_button(&self, index: usize, screenshot: &str) {
        let window = self.await_dialog();
        let buttons = self.buttons(window);
        self.point(window, buttons[buttons.len() - 1 - index], window.height - 25);
        self.shoot_and_click(screenshot);
        until("the dialog closes", || self.dialog() != Some(window));
    }

    pub fn click_a_choice(&self) {
        let window = self.await_dialog();
        self.point(window, 25, window.height - 180);
        self.run("xdotool", &["click", "1"]);
    }

    pub fn press(&self, keys: &[&str]) {
        self.run("xdotool", &[&["key"], keys].concat());
    }

    /// Their middles, from a row of pixels that crosses them above their labels.
    fn buttons(&self, window: Window) -> Vec<usize> {
        let row = format!("{}x1+{}+{}", window.width, window.x, window.y + window.height - 37);
        let shades = self
            .world
            .command("import")
            .args(["-window", "root", "-crop", &row, "-depth", "8", "gray:-"])
            .output();
        let shades = shades.unwrap().stdout;
        let edges: Vec<usize> =
            (0..shades.len()).filter(|&x| (100..220).contains(&shades[x])).collect();
        edges
            .windows(2)
            .filter(|pair| pair[1] - pair[0] > 50)
            .map(|pair| (pair[0] + pair[1]) / 2)
            .collect()
    }

    fn point(&self, window: Window, x: usize, y: usize) {
        self.run(
            "xdotool",
            &["mousemove", &(window.x + x).to_string(), &(window.y + y).to_string()],
        );
    }

    fn shoot_and_click(&self, screenshot: &str) {
        let picture = Path::new(env!("CARGO_TARGET_TMPDIR")).join(screenshot);
        self.run("import", &["-window", "root", picture.to_str().unwrap()]);
        self.run("xdotool", &["click", "1"]);
    }

    fn windows(&self, property: &str, pattern: &str) -> Vec<Window> {
        let shown = self.run(
            "xdotool",
            &["search", "--onlyvisible", property, pattern, "getwindowgeometry", "--shell", "%@"],
        );
        let values: Vec<Option<usize>> =
            shown.lines().map(|line| line.split_once('=')?.1.parse().ok()).collect();
        let window = |[id, x, y, width, height, _]: &[Option<usize>; 6]| {
            Some(Window { id: (*id)?, x: (*x)?, y: (*y)?, width: (*width)?, height: (*height)? })
        };
        values.as_chunks().0.iter().filter_map(window).collect()
    }
}

impl Window {
    /// Whether it is as tall as a menu of these items, in GTK's default theme.
    fn fits(&self, items: &[MenuItem]) -> bool {
        self.height / rows(items) >= 22 && self.height / rows(items) <= 28 && self.width > 100
    }
}

/// Gives up after a moment, for a step that can be tried again.
fn soon<T>(mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    eventually("a moment has passed", || {
        check().map(Some).or((began.elapsed().as_secs() > 1).then_some(None))
    })
}

/// Separators take next to no height.
fn rows(items: &[MenuItem]) -> usize {
    items.iter().filter(|item| !item.label.is_empty()).count()
}
