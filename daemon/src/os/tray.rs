//! What the menu bar and a notification show, as plain data for each system to draw.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TrayState {
    pub waiting: usize,
    pub paused: bool,
    pub faulty: bool,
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

/// Its text is shown exactly as it is.
#[derive(Default)]
pub struct Note {
    pub title: String,
    pub body: String,
    /// The id of a click on its body.
    pub on_click: Option<String>,
    /// Each a label and an id.
    pub buttons: Vec<(String, String)>,
}

impl Note {
    /// With no `button`, of its body.
    pub(super) fn id_of(self, button: Option<&str>) -> Option<String> {
        let Some(button) = button else { return self.on_click };
        self.buttons.into_iter().find(|(label, _)| label == button).map(|(_, id)| id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surface {
    Menu,
    Notification,
    Dialog,
}

/// A click on the item with this id. Only a real menu, notification or dialog can make one.
pub struct Clicked(pub(super) String, pub(super) Surface);

impl Clicked {
    pub fn surface(&self) -> Surface {
        self.1
    }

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
