//! The encodings that editors save text in.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// That of a file which starts with `bytes`, and the length of its byte-order mark.
pub fn guess(bytes: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(bytes).unwrap_or(match bytes {
        [0, 1..=127, ..] => (UTF_16BE, 0),
        [1..=127, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    })
}
