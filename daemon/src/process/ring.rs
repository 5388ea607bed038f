//! The newest part of a stream, and how far it has been read.

use std::collections::VecDeque;

use termgate_proto::values::ReadMode;

pub struct Ring {
    /// Always whole characters.
    bytes: VecDeque<u8>,
    capacity: usize,
    /// Counted from the start of the stream, like `cursor`.
    evicted: u64,
    cursor: u64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Page {
    pub text: String,
    pub more_available: bool,
    pub evicted_total: u64,
    /// Evicted before this reader got to them.
    pub skipped: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Backlog {
    pub unread: u64,
    pub evicted_total: u64,
}

impl Ring {
    pub fn new(capacity: usize) -> Self {
        Self { bytes: VecDeque::new(), capacity, evicted: 0, cursor: 0 }
    }

    pub fn push(&mut self, text: &str) {
        let fits = &text[text.ceil_char_boundary(text.len().saturating_sub(self.capacity))..];
        // Room is made first, so that the buffer never grows past its capacity.
        let excess = match fits.len() < text.len() {
            true => self.bytes.len(),
            false => {
                self.boundary_from((self.bytes.len() + fits.len()).saturating_sub(self.capacity))
            }
        };
        self.bytes.drain(..excess);
        self.bytes.extend(fits.as_bytes());
        self.evicted += (excess + text.len() - fits.len()) as u64;
    }

    pub fn backlog(&self) -> Backlog {
        let unread = (self.bytes.len() - self.unread_start()) as u64;
        Backlog { unread, evicted_total: self.evicted }
    }

    pub fn read(&mut self, mode: ReadMode, max_bytes: usize) -> Page {
        let length = self.bytes.len();
        let start = match mode {
            ReadMode::SinceLastRead => self.unread_start(),
            ReadMode::Tail => self.boundary_from(length.saturating_sub(max_bytes)),
            ReadMode::AllRetained => 0,
        };
        // At least one character, or a small limit would never get past a wide one.
        let end = (start + 1..=length.min(start + max_bytes)).rfind(|&at| self.is_boundary(at));
        let end = end.unwrap_or_else(|| self.boundary_from(length.min(start + 1)));
        let mut skipped = 0;
        if mode == ReadMode::SinceLastRead {
            skipped = self.evicted.saturating_sub(self.cursor);
            self.cursor = self.evicted + end as u64;
        }
        Page {
            text: String::from_utf8_lossy(&Vec::from_iter(self.bytes.range(start..end).copied()))
                .into(),
            more_available: end < length || (mode == ReadMode::Tail && start > 0),
            evicted_total: self.evicted,
            skipped,
        }
    }

    fn unread_start(&self) -> usize {
        self.cursor.saturating_sub(self.evicted) as usize
    }

    fn boundary_from(&self, start: usize) -> usize {
        (start..self.bytes.len()).find(|&at| self.is_boundary(at)).unwrap_or(self.bytes.len())
    }

    fn is_boundary(&self, at: usize) -> bool {
        self.bytes.get(at).is_none_or(|byte| byte & 0xC0 != 0x80)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_read_once_or_reported_skipped() {
        let mut random = fastrand::Rng::with_seed(7);
        for capacity in 1..40 {
            let (mut ring, mut written, mut seen) = (Ring::new(capacity), String::new(), 0);
            for _ in 0..200 {
                let length = random.usize(..8);
                let text: String =
                    (0..length).map(|_| random.choice(['a', 'é', '日', '🦀']).unwrap()).collect();
                ring.push(&text);
                written.push_str(&text);
                assert!(ring.bytes.len() <= capacity);
                assert!(written.ends_with(&ring.read(ReadMode::Tail, 9).text));
                let page = ring.read(ReadMode::SinceLastRead, random.usize(1..20));
                seen += page.skipped as usize;
                assert!(written[seen..].starts_with(&page.text));
                seen += page.text.len();
                assert_eq!(page.more_available, seen < written.len());
                assert_eq!(ring.backlog().unread as usize, written.len() - seen);
            }
        }
    }
}
