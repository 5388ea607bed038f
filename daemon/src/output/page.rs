//! A model of lines rather than of a screen, so that tabs survive and nothing wraps.

use std::collections::VecDeque;

use vte::{Params, Perform};

/// How far up a progress display can move the cursor to redraw.
pub const EDITABLE_LINES: usize = 100;
/// A longer line is stored in pieces, and only its last piece can be redrawn.
const EDITABLE_COLUMNS: usize = 4096;
/// termgate's own number among the `ESC ] NUMBER ; … BEL` sequences, which terminals do not show.
const MARK: &[u8] = b"7713";

#[derive(Default)]
pub struct Page {
    /// Text that can no longer change.
    pub settled: String,
    /// What followed the number in a mark that has just arrived.
    pub mark: Option<String>,
    /// Whether a line break was the last thing to arrive, so that no sequence is under way.
    pub has_just_broken: bool,
    on_alternate_screen: bool,
    above: VecDeque<Vec<char>>,
    /// The line that holds the cursor.
    line: Vec<char>,
    /// Nearest last.
    below: Vec<Vec<char>>,
    column: usize,
}

impl Page {
    /// The text after the settled, which may yet be redrawn.
    pub fn live(&self) -> String {
        let lines = self.above.iter().chain([&self.line]).chain(self.below.iter().rev());
        lines.map(String::from_iter).collect::<Vec<_>>().join("\n")
    }

    /// Whether plain lines would only be added to the end.
    pub fn is_at_fresh_line(&self) -> bool {
        self.has_just_broken && self.line.is_empty() && self.below.is_empty()
    }

    pub fn settle_lines_above(&mut self) {
        while !self.above.is_empty() {
            self.settle_oldest();
        }
    }

    fn down(&mut self) {
        let next = self.below.pop().unwrap_or_default();
        self.above.push_back(std::mem::replace(&mut self.line, next));
        if self.above.len() > EDITABLE_LINES {
            self.settle_oldest();
        }
    }

    fn up(&mut self) {
        if let Some(previous) = self.above.pop_back() {
            self.below.push(std::mem::replace(&mut self.line, previous));
        }
    }

    fn settle_oldest(&mut self) {
        if let Some(line) = self.above.pop_front() {
            self.settled.extend(line);
            self.settled.push('\n');
        }
    }

    fn erase_in_line(&mut self, part: usize) {
        match part {
            0 => self.line.truncate(self.column),
            1 => self.line.iter_mut().take(self.column + 1).for_each(|c| *c = ' '),
            _ => self.line.clear(),
        }
    }
}

impl Perform for Page {
    fn print(&mut self, c: char) {
        // vte prints DEL, and any two-byte control that a read has split.
        if self.on_alternate_screen || (c.is_control() && c != '\t') {
            return;
        }
        if self.column >= EDITABLE_COLUMNS {
            self.settle_lines_above();
            self.settled.extend(self.line.drain(..));
            self.column = 0;
        }
        if self.line.len() <= self.column {
            self.line.resize(self.column + 1, ' ');
        }
        self.line[self.column] = c;
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            _ if self.on_alternate_screen => {}
            b'\n' => {
                self.down();
                self.column = 0;
                self.has_just_broken = true;
            }
            b'\r' => self.column = 0,
            b'\t' => self.print('\t'),
            b'\x08' => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, prefix: &[u8], _: bool, action: char) {
        let first = params.iter().next().and_then(|parts| parts.first());
        let first = usize::from(first.copied().unwrap_or(0));
        if prefix == b"?" && matches!((first, action), (47 | 1047 | 1049, 'h' | 'l')) {
            self.on_alternate_screen = action == 'h';
        }
        if !prefix.is_empty() || self.on_alternate_screen {
            return;
        }
        let count = first.max(1);
        match action {
            'A' | 'F' => (0..count.min(EDITABLE_LINES)).for_each(|_| self.up()),
            'B' | 'E' => (0..count.min(EDITABLE_LINES)).for_each(|_| self.down()),
            'C' => self.column = (self.column + count).min(EDITABLE_COLUMNS),
            'D' => self.column = self.column.saturating_sub(count),
            'G' => self.column = count.min(EDITABLE_COLUMNS) - 1,
            'K' => self.erase_in_line(first),
            'J' if first == 0 => {
                self.erase_in_line(0);
                self.below.clear();
            }
            // A jump to somewhere on the screen: what was printed before stays in the text.
            'H' | 'f' if !self.line.is_empty() => self.execute(b'\n'),
            _ => {}
        }
        if matches!(action, 'E' | 'F') {
            self.column = 0;
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], _: bool) {
        if let [MARK, rest @ ..] = params {
            self.mark = Some(String::from_utf8_lossy(&rest.join(&b';')).into());
        }
    }

    fn terminated(&self) -> bool {
        self.mark.is_some()
    }
}
