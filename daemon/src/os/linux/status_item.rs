//! The icon, as `org.kde.StatusNotifierItem`.

use zbus::object_server::SignalEmitter;
use zbus::{ObjectPath, interface};

use super::dbusmenu;
use crate::os::tray::{TrayState, decode_icon, icon};

pub const PATH: &str = "/StatusNotifierItem";

/// Each a width, a height and ARGB pixels.
type Pixmaps = Vec<(i32, i32, Vec<u8>)>;

pub struct StatusItem {
    title: String,
    png: &'static [u8],
}

impl StatusItem {
    pub fn of(state: &TrayState) -> Self {
        // Panels show no text beside an icon, so the count is drawn on it.
        let png = match state.waiting {
            0 if state.faulty => icon!("tray-faulty"),
            0 if state.paused => icon!("tray-paused"),
            0 => icon!("tray-0"),
            1 => icon!("tray-1"),
            2 => icon!("tray-2"),
            3 => icon!("tray-3"),
            4 => icon!("tray-4"),
            5 => icon!("tray-5"),
            6 => icon!("tray-6"),
            7 => icon!("tray-7"),
            8 => icon!("tray-8"),
            9 => icon!("tray-9"),
            _ => icon!("tray-many"),
        };
        Self { title: state.tooltip.clone(), png }
    }

    pub async fn show(
        &mut self,
        state: &TrayState,
        emitter: &SignalEmitter<'_>,
    ) -> zbus::Result<()> {
        let before = std::mem::replace(self, Self::of(state));
        if self.title != before.title {
            Self::new_title(emitter).await?;
        }
        if self.png != before.png {
            Self::new_icon(emitter).await?;
        }
        Ok(())
    }
}

// With an `Activate` method, GNOME and older Plasmas would not open the menu at once on a left click.
#[interface(name = "org.kde.StatusNotifierItem", introspection_docs = false)]
impl StatusItem {
    #[zbus(property)]
    fn item_is_menu(&self) -> bool {
        true
    }

    #[zbus(property)]
    fn menu(&self) -> ObjectPath<'_> {
        ObjectPath::from_static_str_unchecked(dbusmenu::PATH)
    }

    #[zbus(property)]
    fn id(&self) -> &str {
        "termgate"
    }

    #[zbus(property)]
    fn category(&self) -> &str {
        "ApplicationStatus"
    }

    #[zbus(property)]
    fn status(&self) -> &str {
        "Active"
    }

    #[zbus(property)]
    fn title(&self) -> &str {
        &self.title
    }

    /// A panel prefers a named icon to pixels.
    #[zbus(property)]
    fn icon_name(&self) -> &str {
        ""
    }

    #[zbus(property)]
    fn icon_pixmap(&self) -> Pixmaps {
        let Ok((mut pixels, side)) = decode_icon(self.png) else { return Vec::new() };
        pixels.chunks_exact_mut(4).for_each(|rgba| rgba.rotate_right(1));
        vec![(side as i32, side as i32, pixels)]
    }

    #[zbus(signal)]
    async fn new_title(emitter: &SignalEmitter<'_>) -> zbus::Result<()>;

    #[zbus(signal)]
    async fn new_icon(emitter: &SignalEmitter<'_>) -> zbus::Result<()>;
}
