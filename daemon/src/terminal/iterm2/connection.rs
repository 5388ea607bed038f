//! One WebSocket to iTerm2, shared by all calls. Replies are matched by id.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Weak};

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use prost::Message as _;
use termgate_proto::reply::{Code, Failure};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::{Bytes, Message};

use super::access::DEADLINE;
use super::wire::{self, Incoming, Request, Subscribe};
use crate::terminal::tap::Tap;

const SCREEN_CHANGES: i32 = 2;

/// Gets a whole envelope, or the error in it.
type Caller = oneshot::Sender<Result<Bytes, String>>;

pub struct Connection {
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    last_id: AtomicI64,
    /// `None` once the connection has ended.
    waiting: Mutex<Option<HashMap<i64, Caller>>>,
    /// By session id. Each has a subscription.
    taps: Mutex<HashMap<String, Vec<Weak<Tap>>>>,
}

impl Connection {
    /// It closes when the last handle is dropped.
    pub fn start(socket: WebSocketStream<UnixStream>) -> Arc<Self> {
        let (outbox, mut outgoing) = mpsc::unbounded_channel::<Vec<u8>>();
        let waiting = Mutex::new(Some(HashMap::new()));
        let connection =
            Arc::new(Self { outbox, last_id: 0.into(), waiting, taps: Mutex::default() });
        let (weak, (mut sink, mut stream)) = (Arc::downgrade(&connection), socket.split());
        tokio::spawn(async move {
            let write = async {
                while let Some(bytes) = outgoing.recv().await
                    && sink.send(Message::binary(bytes)).await.is_ok()
                {}
            };
            let read = async {
                while let Some(Ok(message)) = stream.next().await {
                    if let (Message::Binary(bytes), Some(connection)) = (message, weak.upgrade()) {
                        connection.receive(bytes);
                    }
                }
            };
            tokio::select! {
                () = write => {}
                () = read => {}
            }
            if let Some(connection) = weak.upgrade() {
                connection.end();
            }
        });
        connection
    }

    pub fn is_open(&self) -> bool {
        self.waiting.lock().is_some()
    }

    /// Sends `request` once. One that fails or times out may still have acted.
    pub async fn ask<R: Request>(&self, request: R) -> Result<R::Reply, Failure> {
        let failed =
            |what: &str, hint| Failure::new(Code::BackendFailed, format!("iTerm2 {what}"), hint);
        let (id, (sender, reply)) = (self.next_id(), oneshot::channel());
        if let Some(waiting) = &mut *self.waiting.lock() {
            waiting.retain(|_, caller| !caller.is_closed());
            waiting.insert(id, sender);
            let _ = self.outbox.send(wire::seal(id, &request));
        } else {
            drop(sender);
        }
        let update = "Update iTerm2; `termgate doctor --live` shows what works";
        match timeout(DEADLINE, reply).await {
            Ok(Ok(Ok(bytes))) => wire::unseal::<R>(&bytes)
                .ok_or_else(|| failed("sent a reply that cannot be read", update)),
            Ok(Ok(Err(error))) => Err(failed(&format!("answered: {error}"), update)),
            Ok(Err(_)) => {
                Err(failed("closed the connection", "Call terminal_list to see what is left"))
            }
            Err(_) => Err(silent()),
        }
    }

    /// Wakes `tap` whenever the session's screen changes, until the tap is dropped.
    pub async fn watch(&self, session: &str, tap: &Arc<Tap>) -> Result<(), Failure> {
        {
            let mut taps = self.taps.lock();
            let listeners = taps.entry(session.into()).or_default();
            listeners.retain(|tap| tap.strong_count() > 0);
            listeners.push(Arc::downgrade(tap));
        }
        // Its status says only that the session has gone, or is subscribed to already.
        self.ask(subscription(session, true)).await.map(drop)
    }

    fn next_id(&self) -> i64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn receive(&self, bytes: Bytes) {
        let Ok(Incoming { id, error, news }) = Incoming::decode(&*bytes) else { return };
        if let Some(session) = news.and_then(|news| news.screen?.id) {
            let mut taps = self.taps.lock();
            let listeners = taps.get(&session).into_iter().flatten().filter_map(Weak::upgrade);
            if listeners.map(|tap| tap.feed(&[])).count() == 0 && taps.remove(&session).is_some() {
                let _ =
                    self.outbox.send(wire::seal(self.next_id(), &subscription(&session, false)));
            }
        } else if let Some(caller) = id.and_then(|id| self.waiting.lock().as_mut()?.remove(&id)) {
            let _ = caller.send(error.map_or(Ok(bytes), Err));
        }
    }

    fn end(&self) {
        self.waiting.lock().take();
        let taps = std::mem::take(&mut *self.taps.lock());
        taps.values().flatten().filter_map(Weak::upgrade).for_each(|tap| tap.detach());
    }
}

fn subscription(session: &str, on: bool) -> Subscribe {
    Subscribe { session: Some(session.into()), on: Some(on), kind: Some(SCREEN_CHANGES) }
}

pub fn silent() -> Failure {
    let message = format!("iTerm2 did not answer within {} seconds", DEADLINE.as_secs());
    Failure::new(
        Code::BackendFailed,
        message,
        "Answer any prompt that it or macOS shows; if it hangs, restart it",
    )
}
