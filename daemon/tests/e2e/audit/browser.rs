//! Real Chromium, driven through the DevTools protocol over pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
}

impl Browser {
    pub fn open(world: &World, page: &Path) -> Self {
        // Its sandbox cannot start as root, as in CI, and it has no business on the network.
        let line = "exec timeout 120 chromium --headless --no-sandbox --disable-gpu --user-data-dir=chromium \
            --disable-background-networking --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' \
            --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null 2>&1";
        let mut shell = world.command("sh");
        let mut process =
            shell.args(["-c", line]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: None, calls: 0 };
        let tab =
            browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({"targetId": tab, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        until("the page has loaded", || {
            browser.value("location.protocol + document.readyState") == "file:complete"
        });
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        let _ = write!(self.process.stdin.as_ref().unwrap(), "{message}\0");
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            bytes.pop().expect("Chromium is missing or has exited; scripts/test installs it");
            let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
            if answer["id"] == self.calls {
                assert!(answer["error"].is_null(), "{answer}");
                return answer["result"].take();
            }
        }
    }

    pub fn value(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    /// The text of each match that is on show.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(
            self.value(&format!("{all}.filter(e => e.checkVisibility()).map(e => e.textContent)")),
        )
        .unwrap()
    }

    /// Leaves it in `target/tmp/`.
    pub fn screenshot(&mut self, name: &str) {
        let png = self.call("Page.captureScreenshot", json!({"captureBeyondViewport": true}));
        let png = BASE64_STANDARD.decode(png["data"].as_str().unwrap()).unwrap();
        fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), png).unwrap();
    }
}

impl Drop for Browser {
    /// Chromium exits when its pipe closes.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
