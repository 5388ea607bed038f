//! Bytes in; text out, with no escape codes and only the last frame of each progress bar.

use super::page::{EDITABLE_LINES, Page};

/// Whoever feeds it must take the settled text, or that grows without bound.
#[derive(Default)]
pub struct Cleaner {
    parser: vte::Parser,
    page: Page,
}

impl Cleaner {
    pub fn feed(&mut self, mut bytes: &[u8]) {
        while let Some((_, rest)) = self.feed_until_mark(bytes) {
            bytes = rest;
        }
    }

    /// Stops after a shell hook's mark, and returns it with the bytes that are left.
    pub fn feed_until_mark<'a>(&mut self, bytes: &'a [u8]) -> Option<(String, &'a [u8])> {
        let first_line = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        let mut done = self.parse(&bytes[..first_line]);
        if self.page.mark.is_none() {
            done += self.copy_plain_lines(&bytes[done..]);
            done += self.parse(&bytes[done..]);
        }
        Some((self.page.mark.take()?, &bytes[done..]))
    }

    /// The text that can no longer change, since this was last called.
    pub fn take_settled(&mut self) -> String {
        std::mem::take(&mut self.page.settled)
    }

    /// Gives up redrawing the finished lines, for a reader that cannot wait.
    pub fn settle_finished_lines(&mut self) {
        self.page.settle_lines_above();
    }

    /// The text after the settled, as it stands.
    pub fn live(&self) -> String {
        self.page.live()
    }

    fn parse(&mut self, bytes: &[u8]) -> usize {
        let mut done = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            done += self.advance(&bytes[done..end]);
            if self.page.mark.is_some() {
                return done;
            }
            self.page.has_just_broken = false;
            done += self.advance(b"\n");
            // A title that was never closed has swallowed the break, and would swallow all that follows.
            if !self.page.has_just_broken {
                self.advance(b"\x07\n");
            }
            // A break does not end `ESC [`, which would swallow all text up to the next ASCII letter.
            if self.page.has_just_broken {
                self.advance(b"\x18");
            }
        }
        if self.page.mark.is_none() {
            done += self.advance(&bytes[done..]);
        }
        done
    }

    fn advance(&mut self, bytes: &[u8]) -> usize {
        // vte drops what follows a split character if both come at once, so its end goes alone.
        let ending = bytes.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count();
        let (ending, rest) = bytes.split_at(ending);
        let done = self.parser.advance_until_terminated(&mut self.page, ending);
        done + self.parser.advance_until_terminated(&mut self.page, rest)
    }

    /// Floods are mostly plain lines, which need no parsing unless they are near the end.
    fn copy_plain_lines(&mut self, bytes: &[u8]) -> usize {
        let Some(last) = memchr::memrchr_iter(b'\n', bytes).nth(EDITABLE_LINES) else { return 0 };
        let Ok(lines) = str::from_utf8(&bytes[..=last]) else { return 0 };
        if !self.page.is_at_fresh_line() || has_controls(lines) {
            return 0;
        }
        self.page.settle_lines_above();
        self.page.settled.extend(lines.split('\r'));
        lines.len()
    }
}

fn has_controls(text: &str) -> bool {
    static CONTROL: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"[\p{Cc}--[\t\r\n]]|\r[^\n]").expect("the pattern is constant")
    });
    CONTROL.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A read can end anywhere, so it is fed both whole and a byte at a time.
    #[track_caller]
    fn check(printed: &str, expected: &str) {
        for size in [1, usize::MAX] {
            let mut cleaner = Cleaner::default();
            printed.as_bytes().chunks(size).for_each(|bytes| cleaner.feed(bytes));
            assert_eq!(cleaner.take_settled() + &cleaner.live(), expected);
        }
    }

    #[test]
    fn output_is_cleaned() {
        check("a\tb\r\n\r\n日本 e\u{301}\r\n", "a\tb\n\n日本 e\u{301}\n");
        check("\x1b[31mred\x1b[0m\x1b]0;title\x07\x1b]7713;begin\x07!", "red!");
        check("10%\r50%\r\x1b[Kdone\r\n", "done\n");
        check("a 1\r\nb 1\r\n\x1b[2A\x1b[2Ka 2\r\n\x1b[2Kb 2\r\n", "a 2\nb 2\n");
        check("before\r\n\x1b[?1049hvim\x1b[?1049lafter", "before\nafter");
        check("kept\x1b[H\x1b[2Jnew", "kept\nnew");
        check("\x1b]an unfinished sequence", "");
        check("a\n\x1b]0;x\nreal error\n", "a\n\nreal error\n");
    }

    #[test]
    fn a_flood_is_cleaned_like_a_trickle() {
        let (flood, text) = ("é\r\n".repeat(300), "é\n".repeat(300));
        check(&format!("{flood}x\r\n\x1b[Ay"), &format!("{text}y\n"));
        check(&format!("a\n1\r2\n{flood}"), &format!("a\n2\n{text}"));
        check(&format!("\x1b[?1049h{flood}\x1b[?1049lout"), "out");
        check(&format!("\x1bP0q{flood}\x1b\\out"), "out");
        check(&format!("\x1b]0;x\n{flood}"), &format!("\n{text}"));
    }
}
