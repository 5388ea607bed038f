//! What the menu bar shows, as plain data for each system to draw.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TrayState {
    pub waiting: usize,
    pub paused: bool,
    pub tooltip: String,
    pub menu: Vec<Item>,
}

/// Labels are shown exactly as they are.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Entry { label: String, id: String, enabled: bool, checked: Option<bool> },
    Submenu { label: String, items: Vec<Item> },
    Separator,
}

/// A click on the entry with this id. Only a real menu can make one.
pub struct Clicked(pub(super) String);

impl Clicked {
    pub fn id(&self) -> &str {
        &self.0
    }
}

macro_rules! icon {
    ($name:literal) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/", $name, ".png")).as_slice()
    };
}
pub(super) use icon;

/// A square icon's RGBA pixels and its side.
pub(super) fn decode_icon(png: &[u8]) -> anyhow::Result<(Vec<u8>, u32)> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info()?;
    let mut rgba = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let side = reader.next_frame(&mut rgba)?.width;
    Ok((rgba, side))
}
