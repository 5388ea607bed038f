//! The start and the end of a text of any length, in bounded memory.

const HEAD_BYTES: usize = 8 * 1024;
const TAIL_BYTES: usize = 24 * 1024;

/// A command's output as the agent gets it.
#[derive(Debug, Default)]
pub struct Output {
    pub text: String,
    /// Some of it is missing.
    pub truncated: bool,
}

#[derive(Clone, Default)]
pub struct Excerpt {
    head: String,
    tail: String,
    omitted_bytes: usize,
}

impl Excerpt {
    pub fn push(&mut self, mut text: &str) {
        if self.tail.is_empty() {
            let (fits, rest) =
                text.split_at(text.floor_char_boundary(HEAD_BYTES - self.head.len()));
            self.head.push_str(fits);
            text = rest;
        }
        self.tail.push_str(text);
        // Letting it grow to twice its size keeps the copying linear.
        if self.tail.len() > 2 * TAIL_BYTES {
            self.shorten_tail();
        }
    }

    pub fn finish(mut self) -> Output {
        self.shorten_tail();
        let Self { head, tail, omitted_bytes } = self;
        if omitted_bytes == 0 {
            let text = (head + &tail).trim_end_matches('\n').into();
            return Output { text, truncated: false };
        }
        // Whole lines where there are any, so that a cut number is not taken for a true one.
        let tail = tail.trim_end_matches('\n');
        let start = head.rsplit_once('\n').map_or(&*head, |(whole, _)| whole);
        let end = tail.split_once('\n').map_or(tail, |(_, whole)| whole);
        let omitted = omitted_bytes + (head.len() - start.len()) + (tail.len() - end.len());
        let text = format!("{start}\n[… {omitted} bytes left out …]\n{end}");
        Output { text, truncated: true }
    }

    fn shorten_tail(&mut self) {
        let excess = self.tail.ceil_char_boundary(self.tail.len().saturating_sub(TAIL_BYTES));
        self.tail.drain(..excess);
        self.omitted_bytes += excess;
    }
}
