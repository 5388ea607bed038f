//! The menu bar and notifications. They show the gate's overview and pass on the person's clicks.

mod card;
mod menu;
mod notify;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::future::{FutureExt, OptionFuture};
use termgate_proto::reply::Failure;

pub use self::card::{Card, short_id};
use self::menu::Click;
use self::notify::News;
use crate::audit::Decider;
use crate::gate::{Consent, Gate};
use crate::os::{Clicked, EventLoop, Tray, TrayState};

/// For what sends no event: a terminal that closed, a host that exited, a file that was saved.
const REFRESH_EVERY: Duration = Duration::from_secs(3);
/// Lets a burst of changes become one redraw.
const REDRAW_GAP: Duration = Duration::from_millis(20);

/// Xfce's panel misses changes that come while it is still taking in a new icon.
const PANEL_SETUP: Duration = Duration::from_millis(500);

type Sender = Arc<dyn Fn(Event) + Send + Sync>;

enum Event {
    Start,
    Show(TrayState),
    Click(Clicked),
    Stop,
}

/// Shows the menu bar, whenever there is one, while `serve` runs. Needs the main thread.
pub fn run(gate: &Arc<Gate>, serve: impl Future<Output = ()> + Send + 'static) {
    let events = EventLoop::new();
    let send: Sender = Arc::new(events.sender());
    // macOS wants its event loop running before an icon is made.
    send(Event::Start);
    let mut serve = Some(serve);
    let mut bar = MenuBar { gate, send: send.clone(), tray: None, shown: None, last_try: None };
    events.run(|event| {
        match event {
            Event::Start => {
                bar.show(
                    gate.overview().map(|overview| menu::build(&overview)).unwrap_or_default(),
                );
                tokio::spawn(publish(gate.clone(), send.clone()));
                let send = send.clone();
                tokio::spawn(OptionFuture::from(serve.take()).map(move |_| send(Event::Stop)));
            }
            Event::Show(state) => bar.show(state),
            Event::Click(click) => {
                // A check item has flipped itself, whether or not the click comes to anything.
                bar.shown = None;
                tokio::spawn(obey(gate.clone(), click));
            }
            Event::Stop => return false,
        }
        true
    });
}

struct MenuBar<'a> {
    gate: &'a Gate,
    send: Sender,
    tray: Option<Tray>,
    shown: Option<TrayState>,
    last_try: Option<Instant>,
}

impl MenuBar<'_> {
    fn show(&mut self, state: TrayState) {
        self.tray.take_if(|tray| !tray.is_alive());
        match &self.tray {
            // Redrawing can close the menu under the pointer, so it is done only for news.
            Some(_) if self.shown.as_ref() == Some(&state) => {}
            Some(tray) => tray
                .show(&state)
                .unwrap_or_else(|error| tracing::error!("cannot draw the menu: {error}")),
            None if self.last_try.is_some_and(|time| time.elapsed() < REFRESH_EVERY) => {}
            // The daemon can start before a desktop does, and outlive it.
            None => {
                let send = self.send.clone();
                let tray = Tray::new(state.clone(), move |click| send(Event::Click(click)));
                if let (Err(error), None) = (&tray, self.last_try.replace(Instant::now())) {
                    tracing::info!("running without a menu bar: {error}");
                }
                self.tray = tray.ok();
            }
        }
        self.shown = Some(state);
        self.gate.has_menu.store(self.tray.is_some(), Ordering::Relaxed);
    }
}

async fn publish(gate: Arc<Gate>, send: Sender) {
    let notifications = notify::spawn();
    let (mut changes, mut reminders) = (gate.changed.subscribe(), gate.reminders.subscribe());
    tokio::time::sleep(PANEL_SETUP).await;
    loop {
        if let Ok(overview) = gate.overview() {
            send(Event::Show(menu::build(&overview)));
            if gate.has_menu.load(Ordering::Relaxed) {
                let _ = notifications.send(News::Waiting(overview.pending));
            }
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

async fn obey(gate: Arc<Gate>, clicked: Clicked) {
    if let Some(click) = Click::of(&clicked)
        && let Err(failure) = carry_out(&gate, click, Consent::by_click(&clicked)).await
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
        Click::StopProcess(id) => gate.stop_for_person(&id, Decider::Menu).await?,
        Click::ForgetHostSettings => gate.forget_approved_settings(Decider::Menu)?,
        Click::Pause => gate.pause(Decider::Menu)?,
        Click::Resume => gate.resume(consent)?,
        Click::Quit => gate.stopping.cancel(),
    }
    Ok(())
}
