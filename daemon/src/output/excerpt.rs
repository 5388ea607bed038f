//! The start and the end of a text of any length, in bounded memory.

/// A command's output as the agent gets it.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub text: String,
    /// Some of it is missing.
    pub truncated: bool,
    /// Where in the whole text the part that was left out begins.
    pub gap_at: Option<usize>,
}

/// Offsets count bytes from the start of the whole text, kept or not.
#[derive(Clone)]
pub struct Excerpt {
    head: String,
    tail: String,
    omitted_bytes: usize,
    head_limit: usize,
    tail_limit: usize,
}

/// Of a size that every host accepts.
impl Default for Excerpt {
    fn default() -> Self {
        Self::new(8 * 1024, 24 * 1024)
    }
}

impl Excerpt {
    pub fn new(head_limit: usize, tail_limit: usize) -> Self {
        Self { head: String::new(), tail: String::new(), omitted_bytes: 0, head_limit, tail_limit }
    }

    pub fn push(&mut self, mut text: &str) {
        if self.tail.is_empty() && self.omitted_bytes == 0 {
            let (fits, rest) =
                text.split_at(text.floor_char_boundary(self.head_limit - self.head.len()));
            self.head.push_str(fits);
            text = rest;
        }
        if text.len() > self.tail_limit {
            let start = text.ceil_char_boundary(text.len() - self.tail_limit);
            self.omitted_bytes += std::mem::take(&mut self.tail).len() + start;
            text = &text[start..];
        }
        self.tail.push_str(text);
        // Letting it grow to twice its size keeps the copying linear.
        if self.tail.len() > 2 * self.tail_limit {
            self.shorten_tail();
        }
    }

    /// The length of the whole text.
    pub fn end(&self) -> usize {
        self.kept_bytes() + self.omitted_bytes
    }

    pub fn kept_bytes(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    /// The same text, within the smaller limits of `empty`.
    pub fn fit_into(&self, mut empty: Self) -> Self {
        empty.push(&self.head);
        if self.omitted_bytes > 0 {
            empty.omitted_bytes += std::mem::take(&mut empty.tail).len() + self.omitted_bytes;
        }
        empty.push(&self.tail);
        empty
    }

    /// At most `max_bytes` from `offset` or, if that was not kept, from the next offset that was.
    /// Returns the offset that it starts at.
    pub fn slice(&self, offset: usize, max_bytes: usize) -> (usize, &str) {
        let tail_at = self.head.len() + self.omitted_bytes;
        let (base, text) =
            if offset < self.head.len() { (0, &self.head) } else { (tail_at, &self.tail) };
        let start = text.ceil_char_boundary(offset.saturating_sub(base).min(text.len()));
        let rest = &text[start..];
        // One character at least, or a reader with a tiny limit would never get on.
        let length = rest.floor_char_boundary(max_bytes).max(rest.ceil_char_boundary(1));
        (base + start, &rest[..length])
    }

    /// With a line that says how much is left out, if anything is.
    pub fn finish(mut self) -> Output {
        self.shorten_tail();
        let Self { head, tail, omitted_bytes, .. } = self;
        if omitted_bytes == 0 {
            return Output { text: head + &tail, ..Output::default() };
        }
        // Whole lines where there are any, so that a cut number is not taken for a true one.
        let start = &head[..head.rfind('\n').map_or(head.len(), |at| at + 1)];
        let end = &tail[tail.trim_end_matches('\n').find('\n').map_or(0, |at| at + 1)..];
        let omitted = omitted_bytes + (head.len() - start.len()) + (tail.len() - end.len());
        let lines = start.strip_suffix('\n').unwrap_or(start);
        let text = format!("{lines}\n[… {omitted} bytes left out …]\n{end}");
        Output { text, truncated: true, gap_at: Some(start.len()) }
    }

    fn shorten_tail(&mut self) {
        let excess = self.tail.ceil_char_boundary(self.tail.len().saturating_sub(self.tail_limit));
        self.tail.drain(..excess);
        self.omitted_bytes += excess;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str, head: usize, tail: usize) -> Excerpt {
        let mut excerpt = Excerpt::new(head, tail);
        text.split_inclusive('\n').for_each(|line| excerpt.push(line));
        excerpt
    }

    #[test]
    fn what_is_left_out_is_counted_and_can_be_found() {
        let text: String = (10..40).map(|number| format!("{number}\n")).collect();
        let large = of(&text, 30, 15);
        for excerpt in [of(&text, 7, 8), large.fit_into(Excerpt::new(7, 8))] {
            let output = excerpt.finish();
            assert_eq!(output.text, "10\n11\n[… 78 bytes left out …]\n38\n39\n");
            assert_eq!(output.gap_at, Some(6));
        }
        assert_eq!(large.slice(6, 6), (6, "12\n13\n"));
        let (start, rest) = large.slice(30, 99);
        assert!(start > 30 && rest == &text[start..]);
        assert_eq!(large.slice(99, 9), (90, ""));
    }
}
