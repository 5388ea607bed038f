//! Text with its rows joined and its colours dropped, so that neither can break a secret in two.
//!
//! Nothing says which line breaks were wraps. All are taken out, and a value that reaches one goes
//! on only if it is too short to be whole, or the next row starts like more of it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use unicode_width::UnicodeWidthStr;

use super::{looks, regex};

/// How much of a value is read before deciding whether it is a secret.
pub const GLANCE: usize = 256;
/// No terminal is narrower.
const NARROWEST: usize = 16;
/// In a pipe, a shorter word is taken for a line of its own.
const LEAST_PIPED_TAIL: usize = 10;

static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[0-9;:]{0,40}[mK]"));

pub struct Flat {
    pub text: String,
    rows: Vec<Row>,
    /// Where each stretch that was copied starts: here, and in the original.
    stretches: Vec<(usize, usize)>,
    ends_mid_row: bool,
    is_piped: bool,
}

struct Row {
    end: usize,
    width: usize,
}

impl Flat {
    pub fn of(original: &str, is_piped: bool) -> Self {
        let mut flat = Self {
            text: String::with_capacity(original.len()),
            rows: Vec::new(),
            stretches: Vec::new(),
            ends_mid_row: !original.ends_with('\n'),
            is_piped,
        };
        let (has_colour, mut offset) = (original.contains('\x1b'), 0);
        for line in original.split_inclusive('\n') {
            let content = line.trim_ascii_end();
            let indent = content.len() - content.trim_ascii_start().len();
            // A lone space may be one between two words, that a wrap put first.
            let indent = if indent == 1 { 0 } else { indent };
            let (start, mut done) = (flat.text.len(), indent);
            if has_colour {
                for colour in COLOUR.find_iter(content.as_bytes()) {
                    flat.copy(original, offset + done..offset + colour.start());
                    done = colour.end();
                }
            }
            // A space at the end of a row shows that no word was cut there.
            let end = content.len() + usize::from(line[content.len()..].starts_with(' '));
            flat.copy(original, offset + done..offset + end);
            if content.is_empty() && line.ends_with('\n') {
                flat.copy(original, offset + line.len() - 1..offset + line.len());
            }
            let row = &flat.text[start..];
            let width = indent + if row.is_ascii() { row.len() } else { row.width() };
            flat.rows.push(Row { end: flat.text.len(), width });
            offset += line.len();
        }
        // Blank rows below the cursor do not finish a token.
        flat.text.truncate(flat.text.trim_end_matches('\n').len());
        flat
    }

    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let after = self.stretches.partition_point(|&(start, _)| start <= at);
            let (start, original) = self.stretches[after - 1];
            original + (at - start)
        };
        place(range.start)..place(range.end - 1) + 1
    }

    /// Up to [`GLANCE`] bytes.
    pub fn after(&self, at: usize) -> &[u8] {
        &self.text.as_bytes()[at..self.text.len().min(at + GLANCE)]
    }

    pub fn before(&self, at: usize) -> &[u8] {
        &self.text.as_bytes()[at.saturating_sub(GLANCE)..at]
    }

    pub fn ends_at(&self, at: usize) -> bool {
        at == self.text.len()
    }

    /// Whether the text stops here without so much as a newline.
    pub fn is_cut_at(&self, at: usize) -> bool {
        self.ends_mid_row && self.ends_at(at)
    }

    pub fn row_start(&self, at: usize) -> usize {
        self.row_of(at).checked_sub(1).map_or(0, |row| self.rows[row].end)
    }

    pub fn row_end(&self, at: usize) -> usize {
        self.rows.get(self.row_of(at)).map_or(usize::MAX, |row| row.end).min(self.text.len())
    }

    pub fn starts_word(&self, at: usize) -> bool {
        self.row_start(at) == at || !self.text.as_bytes()[at - 1].is_ascii_alphanumeric()
    }

    /// Whether the row that ends at `at` is wide enough to have been wrapped.
    pub fn may_wrap(&self, at: usize) -> bool {
        let (width, next) = self.widths(at);
        width >= NARROWEST && width >= next
    }

    /// Whether every line break inside `range` may be a wrap.
    pub fn is_unbroken(&self, range: Range<usize>) -> bool {
        let rows = self.rows[self.row_of(range.start)..].iter();
        rows.take_while(|row| row.end < range.end).all(|row| self.may_wrap(row.end))
    }

    /// Whether `tail`, on the row that begins at `at`, is more of the value that began at `start`.
    pub fn carries_on(&self, start: usize, at: usize, tail: &[u8]) -> bool {
        let (width, next) = self.widths(at);
        let row = &self.text.as_bytes()[at..self.row_end(at).min(at + GLANCE)];
        let tail = &tail[..tail.len().min(row.len())];
        let head = &self.text.as_bytes()[start.clamp(at.saturating_sub(GLANCE), at)..at];
        let word = tail.split(|byte| b" ;,&=".contains(byte)).next().unwrap_or(tail);
        let fills_the_row = width == next && tail.len() == row.len();
        let is_more = looks::like_more_of(head, word)
            && !looks::like_writing(row.split(|byte| *byte == b' ').next().unwrap_or(row))
            && (!self.is_piped || word.len() >= LEAST_PIPED_TAIL);
        self.may_wrap(at)
            && !matches!(head, [.., b',' | b';' | b'(' | b'{' | b'['])
            && !looks::like_a_fresh_line(row)
            && (fills_the_row || is_more)
    }

    /// The end of the run of `is_part` bytes at `start`, reading no further than `limit`. The run
    /// crosses any line break if that brings it to its `usual` length.
    pub fn run(&self, start: usize, is_part: fn(u8) -> bool, usual: usize, limit: usize) -> usize {
        let (bytes, limit) = (self.text.as_bytes(), limit.min(self.text.len()));
        let on_row = |at: usize| {
            let row = &bytes[at..self.row_end(at).min(limit)];
            &row[..row.iter().position(|&byte| !is_part(byte)).unwrap_or(row.len())]
        };
        let mut end = start + on_row(start).len();
        let mut sure = end;
        while end < limit && self.row_start(end) == end {
            let tail = on_row(end);
            let is_sure = sure == end && self.carries_on(start, end, tail);
            let is_short = end - start < usual
                && (self.widths(end).0 >= NARROWEST || looks::like_more_of(b"", tail));
            if tail.is_empty() || !(is_sure || is_short) {
                break;
            }
            end += tail.len();
            if is_sure || end - start >= usual {
                sure = end;
            }
        }
        sure
    }

    fn row_of(&self, at: usize) -> usize {
        self.rows.partition_point(|row| row.end <= at)
    }

    /// Of the rows on either side of the line break at `at`.
    fn widths(&self, at: usize) -> (usize, usize) {
        let width = |row: usize| self.rows.get(row).map_or(0, |row| row.width);
        let next = self.row_of(at);
        (next.checked_sub(1).map_or(0, width), width(next))
    }

    fn copy(&mut self, original: &str, range: Range<usize>) {
        if !range.is_empty() {
            self.stretches.push((self.text.len(), range.start));
            self.text.push_str(&original[range]);
        }
    }
}
