//! Notifications, through UserNotifications, which works only inside an app bundle.

use mac_usernotifications::{Action, Notification};

use crate::os::tray::{Clicked, Note, Surface};

/// A banner cuts its body short, and can be set to hide it, while its buttons still work.
pub const SHOWS_WHOLE_BODY: bool = false;

struct Shown(String);

/// Resolves when it is clicked or dismissed. Dropping the future takes it back.
pub async fn notify(note: Note) -> anyhow::Result<Option<Clicked>> {
    // Outside a bundle, any other call would abort the process.
    mac_usernotifications::check_bundle()?;
    anyhow::ensure!(mac_usernotifications::request_auth().await?, "notifications are switched off");
    let plain = Notification::new().title(&note.title).message(&note.body);
    let button =
        |it: Notification, (label, _): &(String, String)| it.action(Action::button(label, label));
    let handle = note.buttons.iter().fold(plain, button).send().await?;
    let _shown = Shown(handle.notification_id().into());
    let response = handle.response().await?;
    let button = Some(&*response.action_identifier).filter(|_| !response.is_default_action());
    Ok(note.id_of(button).map(|id| Clicked(id, Surface::Notification)))
}

impl Drop for Shown {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(mac_usernotifications::close_delivered(&self.0));
        }
    }
}
