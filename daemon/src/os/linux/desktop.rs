//! The tray, over D-Bus.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;
use ksni::blocking::TrayMethods;
use ksni::menu::{CheckmarkItem, MenuItem, StandardItem, SubMenu};

use crate::os::tray::{Clicked, Item, Surface, TrayState, decode_icon, icon};

/// Without a session bus, building the tray fails cleanly, so it is always worth a try.
pub fn has_desktop() -> bool {
    true
}

/// With a bus but no panel, as over ssh, the tray exists and nobody can see it.
pub async fn menu_bar_is_visible() -> bool {
    const WATCHER: &str = "org.kde.StatusNotifierWatcher";
    let ask = async {
        let bus = zbus::Connection::session().await?;
        let watcher = zbus::Proxy::new(&bus, WATCHER, "/StatusNotifierWatcher", WATCHER).await?;
        watcher.get_property::<bool>("IsStatusNotifierHostRegistered").await
    };
    matches!(tokio::time::timeout(Duration::from_secs(2), ask).await, Ok(Ok(true)))
}

/// Built on ksni rather than on tray-icon, whose menu does not open on a left click.
pub struct Tray {
    item: ksni::blocking::Handle<StatusItem>,
    /// ksni does not tell when its own connection ends.
    bus: zbus::Connection,
}

struct StatusItem {
    state: TrayState,
    on_click: Arc<dyn Fn(Clicked) + Send + Sync>,
}

impl Tray {
    pub fn new(
        state: TrayState,
        on_click: impl Fn(Clicked) + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let item = StatusItem { state, on_click: Arc::new(on_click) };
        let bus = zbus::block_on(zbus::Connection::session())?;
        // At login the panel may come up after us.
        Ok(Self { item: item.assume_sni_available(true).spawn()?, bus })
    }

    /// It ends with the session bus.
    pub fn is_alive(&self) -> bool {
        !self.item.is_closed() && !self.bus.is_closed()
    }

    pub fn show(&self, state: &TrayState) -> anyhow::Result<()> {
        // A menu of the same shape keeps its item numbers, so a click meant for the old one could
        // allow a request that nobody has read. Another shape in between retires them.
        self.item.update(|item| item.state.menu.push(Item::Separator));
        self.item.update(|item| item.state = state.clone()).context("the tray has stopped")
    }
}

impl Drop for Tray {
    /// ksni panics if it loses both its bus and its handle without being told to stop.
    fn drop(&mut self) {
        drop(self.item.shutdown());
    }
}

impl StatusItem {
    fn convert(&self, items: &[Item]) -> Vec<MenuItem<Self>> {
        // A lone `_` marks a shortcut and disappears.
        let escape = |label: &str| label.replace('_', "__");
        let convert = |item: &Item| match item.clone() {
            Item::Separator => MenuItem::Separator,
            Item::Submenu { label, items } => SubMenu {
                label: escape(&label),
                submenu: self.convert(&items),
                ..SubMenu::default()
            }
            .into(),
            Item::Entry { label, id, enabled, checked } => {
                let label = escape(&label);
                let activate = Box::new(move |tray: &mut Self| {
                    if enabled {
                        (tray.on_click)(Clicked(id.clone(), Surface::Menu));
                    }
                });
                match checked {
                    Some(checked) => {
                        CheckmarkItem { label, enabled, checked, activate, ..Default::default() }
                            .into()
                    }
                    None => StandardItem { label, enabled, activate, ..Default::default() }.into(),
                }
            }
        };
        items.iter().map(convert).collect()
    }
}

impl ksni::Tray for StatusItem {
    const MENU_ON_ACTIVATE: bool = true;

    fn id(&self) -> String {
        "termgate".into()
    }

    fn title(&self) -> String {
        self.state.tooltip.clone()
    }

    fn menu(&self) -> Vec<MenuItem<Self>> {
        self.convert(&self.state.menu)
    }

    /// Panels show no text beside an icon, so the count is drawn on it.
    fn icon_pixmap(&self) -> Vec<ksni::Icon> {
        let png = match self.state.waiting {
            0 if self.state.faulty => icon!("tray-faulty"),
            0 if self.state.paused => icon!("tray-paused"),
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
        let Ok((mut data, side)) = decode_icon(png) else { return Vec::new() };
        // RGBA to ARGB.
        data.chunks_exact_mut(4).for_each(|pixel| pixel.rotate_right(1));
        vec![ksni::Icon { width: side as i32, height: side as i32, data }]
    }
}

/// The tray serves D-Bus from its own threads, so a channel is all the main thread needs.
pub struct EventLoop<T> {
    sender: mpsc::Sender<T>,
    receiver: mpsc::Receiver<T>,
}

impl<T: Send + 'static> EventLoop<T> {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { sender, receiver }
    }

    pub fn sender(&self) -> impl Fn(T) + Send + Sync + use<T> {
        let sender = self.sender.clone();
        move |event| drop(sender.send(event))
    }

    /// Runs until `handle` returns false.
    pub fn run(self, mut handle: impl FnMut(T) -> bool) {
        while self.receiver.recv().is_ok_and(&mut handle) {}
    }
}
