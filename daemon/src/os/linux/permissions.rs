//! What the desktop lets this process do. Linux has neither of macOS's two permissions.

pub fn automation_status(_bundle_id: &str) -> Option<i32> {
    None
}

pub fn has_accessibility() -> Option<bool> {
    None
}

/// The name of the program that shows notifications. It can block.
pub fn notification_server() -> Option<anyhow::Result<String>> {
    const SERVER: &str = "org.freedesktop.Notifications";
    let ask = async {
        let bus = zbus::Connection::session().await?;
        let server =
            zbus::Proxy::new(&bus, SERVER, "/org/freedesktop/Notifications", SERVER).await?;
        let (name, ..): (String, String, String, String) =
            server.call("GetServerInformation", &()).await?;
        Ok(name)
    };
    Some(zbus::block_on(ask))
}
