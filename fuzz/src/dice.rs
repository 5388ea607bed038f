//! Makes choices from a fuzzer's bytes. When they run out, every choice is the first.

pub struct Dice<'a>(&'a [u8]);

impl<'a> From<&'a [u8]> for Dice<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }
}

impl Dice<'_> {
    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// `limit` is at most 256.
    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(self.byte()) % limit
    }

    pub fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())]
    }

    /// Fewer than `limit` things.
    pub fn some<T>(&mut self, limit: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(limit)).map(|_| make(self)).collect()
    }

    /// Fewer than `limit` pieces: mostly `scraps`, so that chance alone gets deep into a grammar,
    /// and otherwise any byte.
    pub fn bytes(&mut self, limit: usize, scraps: &[&str]) -> Vec<u8> {
        let piece = |dice: &mut Self| match dice.byte() {
            224.. => vec![dice.byte()],
            number => scraps[usize::from(number) % scraps.len()].into(),
        };
        self.some(limit, piece).concat()
    }

    pub fn text(&mut self, limit: usize, scraps: &[&str]) -> String {
        String::from_utf8_lossy(&self.bytes(limit, scraps)).into()
    }

    pub fn line(&mut self, limit: usize, scraps: &[&str]) -> String {
        self.text(limit, scraps).replace('\n', "")
    }

    /// One of `samples`, whole or with a part replaced.
    pub fn damaged(&mut self, samples: &[&str], scraps: &[&str]) -> Vec<u8> {
        let mut bytes = Vec::from(self.pick(samples));
        if self.flip() {
            let start = self.below(bytes.len() + 1);
            let end = bytes.len().min(start + self.below(8));
            bytes.splice(start..end, self.bytes(8, scraps));
        }
        bytes
    }

    /// The sizes of successive reads.
    pub fn reads(&mut self) -> Reads {
        Reads([(); 3].map(|()| self.pick(&[1, 2, 3, 4, 5, 7, 16, 61, 500])))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reads([usize; 3]);

impl Reads {
    pub const WHOLE: Self = Self([usize::MAX; 3]);

    pub fn of(self, mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        self.0.into_iter().cycle().map_while(move |size| {
            bytes.split_off(..size.min(bytes.len())).filter(|piece| !piece.is_empty())
        })
    }
}
