//! A text file that people edit while the daemon runs.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use parking_lot::Mutex;

const MAX_BYTES: u64 = 1 << 20;

/// The text, `None` if there is no file, or why it cannot be read.
pub type Contents = Result<Option<String>, String>;

/// Reads the file at every use, and parses it again only if it has changed. Comparing the text
/// misses no save, as comparing times can.
pub struct Source<T> {
    pub path: PathBuf,
    latest: Mutex<Option<(Contents, T)>>,
}

impl<T: Clone> Source<T> {
    pub fn new(path: PathBuf) -> Self {
        Self { path, latest: Mutex::new(None) }
    }

    /// `parse` also gets the previous value.
    pub fn current(&self, parse: impl FnOnce(&Contents, Option<&T>) -> T) -> T {
        let mut latest = self.latest.lock();
        let contents = read(&self.path);
        match &*latest {
            Some((seen, value)) if *seen == contents => value.clone(),
            earlier => {
                let value = parse(&contents, earlier.as_ref().map(|(_, value)| value));
                latest.insert((contents, value)).1.clone()
            }
        }
    }
}

pub fn read(path: &Path) -> Contents {
    match fs::metadata(path) {
        Ok(found) if found.is_file() => {}
        Ok(_) => return Err("it is not a regular file".into()),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.to_string()),
        Err(_) if path.is_symlink() => return Err("it is a symlink to a missing file".into()),
        Err(_) => return Ok(None),
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? as u64 > MAX_BYTES {
        return Err(format!("it is larger than the limit of {MAX_BYTES} bytes"));
    }
    decode(&bytes).map(Some)
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [0, 1..=127, ..] => (UTF_16BE, 0),
        [1..=127, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    text.map(String::from)
        .ok_or_else(|| format!("it is not valid {}; save it as UTF-8", encoding.name()))
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn editors_encodings_are_read() {
        for bytes in [
            &b"\xef\xbb\xbfa\xc3\xa9"[..],
            b"\xff\xfea\0\xe9\0",
            b"\xfe\xff\0a\0\xe9",
            b"a\0\xe9\0",
        ] {
            assert_eq!(decode(bytes).as_deref(), Ok("aé"));
        }
        assert!(decode(b"a\xe9").unwrap_err().contains("save it as UTF-8"));
    }
}
