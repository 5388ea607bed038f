//! A command line's connection once it is attached to a built-in terminal: frames in, raw bytes out.

use termgate_proto::client::Connection;
use termgate_proto::control::Attached;
use termgate_proto::frame::{self, MAX_TO_DAEMON};
use tokio::io::AsyncWriteExt;

use crate::terminal::Attachment;

pub async fn relay(Connection { mut reader, mut writer }: Connection, terminal: Attachment) {
    let input = async {
        while let Ok(message) = frame::read(&mut reader, MAX_TO_DAEMON).await {
            match message {
                Attached::Keys(keys) => terminal.type_keys(keys).await,
                Attached::Size { columns, rows } => terminal.resize(columns, rows),
            }
        }
    };
    let output = async {
        while let Some(bytes) = terminal.next_output().await
            && writer.write_all(&bytes).await.is_ok()
        {}
    };
    tokio::select! {
        () = input => {}
        () = output => {}
    }
}
