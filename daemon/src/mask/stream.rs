//! Masking text that arrives in pieces.

use super::{MASK, Masker, cover};

/// How much of what has gone out is read again, for a name or a header just above a secret.
const CONTEXT: usize = 512;
/// Past this, text goes out even if its line is unfinished.
const MAX_HELD: usize = 32 << 10;
const BITE: usize = 64 << 10;

/// Lets whole lines through, and holds back the unfinished one and any that a secret may run on from.
pub struct Stream {
    masker: Masker,
    /// Some context, then what is held.
    text: String,
    held_from: usize,
    /// Reading again only once the text has grown by a share keeps small pushes linear.
    next_look: usize,
}

impl Stream {
    pub(super) fn new(masker: Masker) -> Self {
        Self { masker, text: String::new(), held_from: 0, next_look: 0 }
    }

    /// Returns the masked text that no later piece can change.
    pub fn push(&mut self, mut piece: &str) -> String {
        let mut released = String::new();
        while !piece.is_empty() {
            let (bite, rest) = piece.split_at(piece.floor_char_boundary(BITE));
            self.text.push_str(bite);
            if bite.contains('\n') && self.held_len() >= self.next_look {
                released += &self.release_lines();
            }
            if self.held_len() > MAX_HELD {
                released += &self.release_most();
            }
            piece = rest;
        }
        released
    }

    /// What is held back, masked as if the text ended here.
    pub fn held(&self) -> String {
        let secrets = self.masker.find(&self.text).secrets;
        cover(&self.text, self.held_from..self.text.len(), &secrets)
    }

    /// Like [`Stream::held`], as if `more` had come first.
    pub fn held_with(&self, more: &str) -> String {
        let text = self.text.clone() + more;
        cover(&text, self.held_from..text.len(), &self.masker.find(&text).secrets)
    }

    pub fn finish(self) -> String {
        self.held()
    }

    fn held_len(&self) -> usize {
        self.text.len() - self.held_from
    }

    fn release_lines(&mut self) -> String {
        let line_start = |at: usize| self.text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let lines = &self.text[..line_start(self.text.len())];
        let found = self.masker.find(lines);
        let mut cut = found.unsettled.map_or(lines.len(), line_start);
        for secret in found.secrets.iter().rev() {
            if secret.start < cut && cut < secret.end {
                cut = line_start(secret.start);
            }
        }
        let cut = cut.max(self.held_from);
        let released =
            cover(lines, self.held_from.min(lines.len())..cut.min(lines.len()), &found.secrets);
        self.forget(cut);
        self.next_look = if self.held_len() > 4 * CONTEXT { self.held_len() * 5 / 4 } else { 0 };
        released
    }

    fn release_most(&mut self) -> String {
        let secrets = self.masker.find(&self.text).secrets;
        let mut cut = self.text.floor_char_boundary(self.text.len() - 2 * CONTEXT);
        let mut breaks = String::new();
        if let Some(secret) = secrets.iter().find(|secret| secret.contains(&cut)) {
            // The secret's start stays, so that its end is known. Its middle would be masked anyway.
            let start = self.text.ceil_char_boundary(secret.start.max(self.held_from) + CONTEXT);
            let mut middle = start.min(cut)..cut;
            // Whole rows go, so that the rest still look wrapped.
            let inside = &self.text[middle.clone()];
            if let (Some(first), Some(last)) = (inside.find('\n'), inside.rfind('\n'))
                && last - first > MAX_HELD / 2
            {
                middle = start + first..start + last;
            }
            if middle.len() > MAX_HELD / 2 {
                breaks =
                    self.text[middle.clone()].matches('\n').map(|_| format!("{MASK}\n")).collect();
                self.text.drain(middle);
            }
            cut = secret.start.max(self.held_from);
        }
        let released = cover(&self.text, self.held_from..cut, &secrets) + &breaks;
        self.forget(cut);
        self.next_look = 0;
        released
    }

    fn forget(&mut self, cut: usize) {
        let forgotten = self.text.floor_char_boundary(cut.saturating_sub(CONTEXT));
        self.text.drain(..forgotten);
        self.held_from = cut - forgotten;
    }
}
