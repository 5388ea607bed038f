//! Cuts one command's text out of the bytes that its terminal receives.
//!
//! The shell's hook brackets the output with marks that terminals do not show: `ESC ] 7713 ; begin
//! BEL` and `ESC ] 7713 ; end ; NONCE BEL`. Marks only delimit text. That the command finished, and
//! how, comes through the side channel.

use std::time::{Duration, Instant};

use crate::mask::{self, Masker};
use crate::output::{Cleaner, Excerpt};

/// How much of a long output can be paged through, from its start and from its end.
const KEPT_HEAD_BYTES: usize = 8 << 20;
const KEPT_TAIL_BYTES: usize = 2 << 20;

/// The marks to expect.
#[derive(Clone, Default)]
pub struct Marks {
    pub nonce: String,
    /// Whether this shell's hook marks the beginning. If not, such a mark is an imitation.
    pub begin: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The shell is echoing the typed line.
    Echo,
    /// Past the first line break. A syntax error, or an old bash, never gets to a begin mark.
    Presumed,
    Begun,
    Ended,
}

pub struct Transcript {
    marks: Marks,
    stage: Stage,
    cleaner: Cleaner,
    masker: Masker,
    masking: mask::Stream,
    settled: Excerpt,
    last_heard: Instant,
}

impl Transcript {
    pub fn new(marks: Marks, masker: Masker) -> Self {
        Self {
            stage: Stage::Echo,
            marks,
            cleaner: Cleaner::default(),
            masking: masker.stream(),
            masker,
            settled: Self::room(),
            last_heard: Instant::now(),
        }
    }

    /// One that records nothing.
    pub fn closed() -> Self {
        Self { stage: Stage::Ended, ..Self::new(Marks::default(), Masker::default()) }
    }

    pub fn room() -> Excerpt {
        Excerpt::new(KEPT_HEAD_BYTES, KEPT_TAIL_BYTES)
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        self.last_heard = Instant::now();
        while !bytes.is_empty() && !self.has_ended() {
            let echo_end = memchr::memchr(b'\n', bytes).filter(|_| self.stage == Stage::Echo);
            let piece = &bytes[..echo_end.map_or(bytes.len(), |at| at + 1)];
            let mark = self.cleaner.feed_until_mark(piece);
            self.settled.push(&self.masking.push(&self.cleaner.take_settled()));
            bytes = &bytes[piece.len() - mark.as_ref().map_or(0, |(_, rest)| rest.len())..];
            match mark {
                Some((mark, _)) => self.heed(&mark),
                None if echo_end.is_some() => self.restart(Stage::Presumed),
                None => {}
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    pub fn quiet_for(&self) -> Duration {
        self.last_heard.elapsed()
    }

    /// The text that can no longer change, and the text after it.
    pub fn text(&self) -> (&Excerpt, String) {
        (
            &self.settled,
            if self.stage == Stage::Echo {
                String::new()
            } else {
                self.masking.held_with(&self.cleaner.live())
            },
        )
    }

    /// Leaves it empty.
    pub fn take_text(&mut self) -> Excerpt {
        let live = self.text().1;
        let mut text = std::mem::replace(&mut self.settled, Self::room());
        text.push(&live);
        self.restart(Stage::Ended);
        text
    }

    fn heed(&mut self, mark: &str) {
        let ours = |nonce: &str| nonce == self.marks.nonce;
        match mark.split_once(';') {
            None if mark == "begin" && self.marks.begin && self.stage != Stage::Begun => {
                self.restart(Stage::Begun)
            }
            // From a command that came by file, after it has shown itself to the person.
            Some(("begin", nonce)) if ours(nonce) => self.restart(Stage::Begun),
            Some(("end", nonce)) if ours(nonce) && self.stage == Stage::Echo => {
                self.restart(Stage::Ended)
            }
            Some(("end", nonce)) if ours(nonce) => self.stage = Stage::Ended,
            _ => {}
        }
    }

    fn restart(&mut self, stage: Stage) {
        (self.stage, self.cleaner, self.settled) = (stage, Cleaner::default(), Self::room());
        self.masking = self.masker.stream();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEGIN: &str = "$ typed\r\n\x1b]7713;begin\x07";
    const END: &str = "\x1b]7713;end;n\x07$ ";

    /// A read can end anywhere, so it is fed both whole and a byte at a time.
    fn text(stream: &str) -> String {
        let [whole, bytewise] = [usize::MAX, 1].map(|size| {
            let mut transcript =
                Transcript::new(Marks { nonce: "n".into(), begin: true }, Masker::default());
            stream.as_bytes().chunks(size).for_each(|bytes| transcript.feed(bytes));
            assert!(transcript.has_ended());
            transcript.take_text().fit_into(Excerpt::default()).finish().text
        });
        assert_eq!(whole, bytewise);
        whole
    }

    #[test]
    fn imitated_marks_cut_nothing() {
        let printed = "a\x1b]7713;begin\x07b\x1b]7713;begin;x\x07c\x1b]7713;end;x\x07d";
        assert_eq!(text(&format!("{BEGIN}{printed}{END}")), "abcd");
    }

    #[test]
    fn without_a_begin_mark_output_starts_after_the_echo() {
        assert_eq!(text(&format!("$ ls ;;\r\nsyntax error\r\n{END}")), "syntax error\n");
    }

    #[test]
    fn one_endless_line_keeps_both_ends() {
        let output = text(&format!("{BEGIN}start{}end{END}", "é".repeat(200_000)));
        assert!(output.starts_with("starté") && output.ends_with("éend"));
        assert!(output.contains("bytes left out") && output.len() < 33 * 1024);
    }
}
