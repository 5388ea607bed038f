//! The menu bar and notifications. They show the gate's overview and pass on the person's clicks.

mod card;
mod menu;
mod notify;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use muda::{Menu, MenuEvent};
use termgate_proto::control::Overview;
use termgate_proto::reply::Failure;
use tray_icon::{TrayIcon, TrayIconBuilder};

pub use self::card::{Card, short_id};
use self::menu::Click;
use self::notify::News;
use crate::audit::Decider;
use crate::gate::{Consent, Gate};
use crate::os::{self, EventLoop};

/// For what sends no event: a terminal that closed, a host that exited, a file that was saved.
const REFRESH_EVERY: Duration = Duration::from_secs(3);
/// Lets a burst of changes become one redraw.
const REDRAW_GAP: Duration = Duration::from_millis(20);

enum Event {
    Start,
    Show(Overview),
    Click(MenuEvent),
    Stop,
}

/// Shows the menu bar while `serve` runs, or goes without if there is none. Needs the main thread.
pub fn run(gate: &Arc<Gate>, serve: impl Future<Output = ()> + Send + 'static) {
    let events = EventLoop::new();
    let send = Arc::new(events.sender());
    let on_click = send.clone();
    MenuEvent::set_event_handler(Some(Arc::new(move |click| on_click(Event::Click(click)))));
    // macOS wants its event loop running before an icon is made.
    send(Event::Start);
    let (mut serve, mut tray) = (Some(serve), None);
    events.run(|event| {
        match event {
            Event::Start => {
                tray = Tray::new()
                    .inspect_err(|error| tracing::info!("running without a menu bar: {error}"))
                    .ok();
                if tray.is_some() {
                    gate.has_menu.store(true, Ordering::Relaxed);
                    let send = send.clone();
                    tokio::spawn(publish(gate.clone(), move |overview| {
                        send(Event::Show(overview))
                    }));
                }
                let (serve, send) = (serve.take(), send.clone());
                tokio::spawn(async move {
                    futures_util::future::OptionFuture::from(serve).await;
                    send(Event::Stop);
                });
            }
            Event::Show(overview) => tray.iter_mut().for_each(|tray| tray.show(overview.clone())),
            Event::Click(click) => {
                // A check item has flipped itself, whether or not the click comes to anything.
                tray.iter_mut().for_each(|tray| tray.is_stale = true);
                tokio::spawn(obey(gate.clone(), click));
            }
            Event::Stop => return false,
        }
        true
    });
}

async fn publish(gate: Arc<Gate>, show: impl Fn(Overview)) {
    let notifications = notify::spawn();
    let (mut changes, mut reminders) = (gate.changed.subscribe(), gate.reminders.subscribe());
    loop {
        if let Ok(overview) = gate.overview() {
            let _ = notifications.send(News::Waiting(overview.pending.clone()));
            show(overview);
        }
        tokio::time::sleep(REDRAW_GAP).await;
        tokio::select! {
            biased;
            _ = changes.changed() => {}
            Ok(id) = reminders.recv() => drop(notifications.send(News::Reminder(id))),
            () = tokio::time::sleep(REFRESH_EVERY) => {}
        }
    }
}

async fn obey(gate: Arc<Gate>, event: MenuEvent) {
    if let Some(click) = Click::of(event.id())
        && let Err(failure) = carry_out(&gate, click, Consent::by_click(&event)).await
    {
        tracing::warn!("a click in the menu came to nothing: {}", failure.message);
    }
    gate.changed.send_replace(());
}

async fn carry_out(gate: &Gate, click: Click, consent: Consent) -> Result<(), Failure> {
    match click {
        Click::Allow(id) => gate.approve(id, consent)?,
        Click::Deny(id) => gate.deny(id, Decider::Menu, None)?,
        Click::SetShared { tty, pid, shared } => match gate.identify(&tty).await? {
            // The terminal that the menu showed has closed, and another has its tty.
            terminal if terminal.shell.pid != pid => {}
            terminal if shared => gate.share(&terminal, consent)?,
            terminal => gate.unshare(&terminal, Decider::Menu)?,
        },
        Click::LookForTerminals => drop(gate.look_for_terminals().await),
        Click::Pause => gate.pause(Decider::Menu)?,
        Click::Resume => gate.resume(consent)?,
        Click::Quit => gate.stopping.cancel(),
    }
    Ok(())
}

struct Tray {
    icon: TrayIcon,
    shown: Option<Overview>,
    is_stale: bool,
}

impl Tray {
    fn new() -> anyhow::Result<Self> {
        let icon =
            TrayIconBuilder::new().with_id("termgate").with_menu(Box::new(Menu::new())).build()?;
        Ok(Self { icon, shown: None, is_stale: false })
    }

    fn show(&mut self, mut overview: Overview) {
        // The menu does not list them, and redrawing it would close it under the pointer.
        overview.hosts.clear();
        if !std::mem::take(&mut self.is_stale) && self.shown.as_ref() == Some(&overview) {
            return;
        }
        if let Err(error) = self.draw(&overview) {
            tracing::error!("cannot draw the menu: {error}");
        }
        self.shown = Some(overview);
    }

    fn draw(&self, overview: &Overview) -> anyhow::Result<()> {
        // On Linux a menu of the same shape keeps its item numbers, so a click meant for the old
        // one could allow a request that nobody has read. An empty menu in between retires them.
        self.icon.set_menu(Some(Box::new(Menu::new())));
        self.icon.set_menu(Some(Box::new(menu::build(overview)?)));
        self.icon.set_tooltip(Some(format!("termgate: {}", menu::status_line(overview))))?;
        os::show_icon(&self.icon, overview.pending.len(), overview.paused)
    }
}
