//! What a program prints, as text for an agent: cleaned, and kept within a size.

mod cleaner;
mod excerpt;
mod page;

pub use self::cleaner::Cleaner;
pub use self::excerpt::{Excerpt, Output};
