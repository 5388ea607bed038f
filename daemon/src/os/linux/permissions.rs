//! What the desktop lets this process do. Linux has neither of macOS's two permissions.

pub fn automation_status(_bundle_id: &str) -> Option<i32> {
    None
}

pub fn has_accessibility() -> Option<bool> {
    None
}

/// The name of the program that shows notifications. It can block.
pub fn notification_server() -> Option<anyhow::Result<String>> {
    Some(notify_rust::get_server_information().map(|server| server.name).map_err(Into::into))
}
