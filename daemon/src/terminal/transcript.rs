//! Turns the bytes that a terminal receives during one command into that command's text.
//!
//! It models lines rather than a screen, so tabs survive and nothing wraps. The shell's hook
//! brackets the output with marks that terminals do not show: `ESC ] 7713 ; begin BEL` and
//! `ESC ] 7713 ; end ; NONCE BEL`. Marks only delimit text. That the command finished, and how,
//! comes through the side channel.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use vte::{Params, Perform};

use super::excerpt::{Excerpt, Output};

/// How far up a progress display can move the cursor to redraw.
const EDITABLE_LINES: usize = 100;
/// A longer line is stored in pieces, and only its last piece can be redrawn.
const EDITABLE_COLUMNS: usize = 4096;

/// The marks to expect.
#[derive(Clone, Default)]
pub struct Marks {
    pub nonce: String,
    /// Whether this shell's hook marks the beginning. If not, such a mark is an imitation.
    pub begin: bool,
}

pub struct Transcript {
    parser: vte::Parser,
    page: Page,
    last_heard: Instant,
}

impl Transcript {
    /// With no `marks`, everything is recorded.
    pub fn new(marks: Option<Marks>) -> Self {
        let stage = if marks.is_some() { Stage::Echo } else { Stage::Begun };
        Self {
            parser: vte::Parser::new(),
            page: Page { marks: marks.unwrap_or_default(), stage, ..Page::default() },
            last_heard: Instant::now(),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.last_heard = Instant::now();
        self.parser.advance(&mut self.page, bytes);
    }

    pub fn has_ended(&self) -> bool {
        self.page.stage == Stage::Ended
    }

    pub fn quiet_for(&self) -> Duration {
        self.last_heard.elapsed()
    }

    pub fn output(&self) -> Output {
        let Page { settled, above, line, below, .. } = &self.page;
        let mut text = settled.clone();
        for line in above.iter().chain([line]).chain(below.iter().rev()) {
            text.push(&line.iter().chain(&['\n']).collect::<String>());
        }
        text.finish()
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    /// The shell is echoing the typed line.
    #[default]
    Echo,
    /// Past the first line break. A syntax error, or an old bash, never gets to a begin mark.
    Presumed,
    Begun,
    Ended,
}

#[derive(Default)]
struct Page {
    marks: Marks,
    stage: Stage,
    on_alternate_screen: bool,
    settled: Excerpt,
    above: VecDeque<Vec<char>>,
    /// The line that holds the cursor.
    line: Vec<char>,
    /// Nearest last.
    below: Vec<Vec<char>>,
    column: usize,
}

impl Page {
    fn is_recording(&self) -> bool {
        matches!(self.stage, Stage::Presumed | Stage::Begun) && !self.on_alternate_screen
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
            self.settled.push(&line.iter().chain(&['\n']).collect::<String>());
        }
    }

    fn settle_to_cursor(&mut self) {
        while !self.above.is_empty() {
            self.settle_oldest();
        }
        self.settled.push(&self.line.drain(..).collect::<String>());
        self.column = 0;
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
        if !self.is_recording() {
            return;
        }
        if self.column >= EDITABLE_COLUMNS {
            self.settle_to_cursor();
        }
        if self.line.len() <= self.column {
            self.line.resize(self.column + 1, ' ');
        }
        self.line[self.column] = c;
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' if self.stage == Stage::Echo => self.stage = Stage::Presumed,
            _ if !self.is_recording() => {}
            b'\n' => {
                self.down();
                self.column = 0;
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
        if !prefix.is_empty() || !self.is_recording() {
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
        let ours = |nonce: &[u8]| nonce == self.marks.nonce.as_bytes() && !nonce.is_empty();
        let begins = match params {
            _ if self.stage == Stage::Ended => false,
            [b"7713", b"begin"] => self.marks.begin && self.stage != Stage::Begun,
            // From a command that came by file, after it has shown itself to the person.
            [b"7713", b"begin", nonce] => ours(nonce),
            [b"7713", b"end", nonce] if ours(nonce) => {
                self.stage = Stage::Ended;
                false
            }
            _ => false,
        };
        if begins {
            let marks = std::mem::take(&mut self.marks);
            *self = Self { marks, stage: Stage::Begun, ..Self::default() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEGIN: &str = "$ typed\r\n\x1b]7713;begin\x07";
    const END: &str = "\x1b]7713;end;n\x07$ ";

    /// Feeds it a byte at a time, since a read can end anywhere.
    fn text(stream: &str) -> String {
        let mut transcript = Transcript::new(Some(Marks { nonce: "n".into(), begin: true }));
        stream.bytes().for_each(|byte| transcript.feed(&[byte]));
        assert!(transcript.has_ended());
        transcript.output().text
    }

    #[track_caller]
    fn check(printed: &str, expected: &str) {
        assert_eq!(text(&format!("{BEGIN}{printed}{END}")), expected);
    }

    #[test]
    fn output_is_cleaned() {
        check("a\tb\r\n\r\n日本 e\u{301}\r\n", "a\tb\n\n日本 e\u{301}");
        check("\x1b[31mred\x1b[0m\x1b]0;title\x07", "red");
        check("10%\r50%\r\x1b[Kdone\r\n", "done");
        check("a 1\r\nb 1\r\n\x1b[2A\x1b[2Ka 2\r\n\x1b[2Kb 2\r\n", "a 2\nb 2");
        check("before\r\n\x1b[?1049hvim\x1b[?1049lafter", "before\nafter");
        check("kept\x1b[H\x1b[2Jnew", "kept\nnew");
        check("\x1b]an unfinished sequence", "");
    }

    #[test]
    fn imitated_marks_cut_nothing() {
        check("a\x1b]7713;begin\x07b\x1b]7713;begin;x\x07c\x1b]7713;end;x\x07d", "abcd");
    }

    #[test]
    fn without_a_begin_mark_output_starts_after_the_echo() {
        assert_eq!(text(&format!("$ ls ;;\r\nsyntax error\r\n{END}")), "syntax error");
    }

    #[test]
    fn one_endless_line_keeps_both_ends() {
        let output = text(&format!("{BEGIN}start{}end{END}", "é".repeat(200_000)));
        assert!(output.starts_with("starté") && output.ends_with("éend"));
        assert!(output.contains("bytes left out") && output.len() < 33 * 1024);
    }
}
