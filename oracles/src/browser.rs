//! Headless Chromium, controlled through its DevTools pipe, which carries NUL-terminated JSON messages.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// Chromium reads file descriptor 3 and writes file descriptor 4. The timeout turns a hang into a failure.
const LAUNCH_SCRIPT: &str = r#"exec timeout 300 chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --window-size=1280,900";

/// A Chromium process with an empty profile. It exits when its pipe is closed.
pub struct Browser {
    /// The page's log, exception and network events.
    pub events: Vec<Value>,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
}

impl Browser {
    pub fn spawn_process() -> Result<Self> {
        // Chromium's sandbox does not start as root.
        let is_root = tempfile::tempfile()?.metadata()?.uid() == 0;
        let mut process = Command::new("sh")
            .args(["-c", LAUNCH_SCRIPT, "sh"])
            .args(FLAGS.split_whitespace().chain(is_root.then_some("--no-sandbox")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (requests, replies) =
            process.stdin.take().zip(process.stdout.take().map(BufReader::new)).context("no pipes")?;
        let mut browser = Self { events: Vec::new(), requests, replies, session: None };
        let tab = browser.call_method("Target.createTarget", json!({"url": "about:blank"}))?;
        let attached =
            browser.call_method("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}))?;
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call_method(&format!("{domain}.enable"), json!({}))?;
        }
        Ok(browser)
    }

    /// Reloads `file` with the URL fragment `fragment`, and waits for the load event.
    pub fn open_file(&mut self, file: &Path, fragment: &str) -> Result<()> {
        for url in ["about:blank".to_owned(), format!("file://{}{fragment}", file.display())] {
            let event_count = self.events.len();
            self.call_method("Page.navigate", json!({"url": url}))?;
            while !self.events[event_count..].iter().any(|event| event["method"] == "Page.loadEventFired") {
                let event = self.receive_message()?;
                self.events.push(event);
            }
        }
        Ok(())
    }

    /// Evaluates a JavaScript expression after the next animation frame, so that earlier input has been rendered.
    pub fn evaluate_script(&mut self, expression: &str) -> Result<Value> {
        let next_frame = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";
        let expression = format!("{next_frame}.then(() => ({expression}))");
        let request = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut response = self.call_method("Runtime.evaluate", request)?;
        ensure!(response["exceptionDetails"].is_null(), "{expression} threw {}", response["exceptionDetails"]);
        Ok(response["result"]["value"].take())
    }

    /// Presses a key, such as `a`, `Enter` or `Tab`.
    pub fn press_key(&mut self, key: &str) -> Result<()> {
        let (code, text) = match key {
            "Backspace" => (8, ""),
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "ArrowDown" => (40, ""),
            _ => (0, key),
        };
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            let event = json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call_method("Input.dispatchKeyEvent", event)?;
        }
        Ok(())
    }

    pub fn call_method(&mut self, method: &str, params: Value) -> Result<Value> {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.requests.write_all(format!("{request}\0").as_bytes())?;
        loop {
            let mut message = self.receive_message()?;
            if message["id"].is_null() {
                self.events.push(message);
                continue;
            }
            ensure!(message["error"].is_null(), "{method} failed: {}", message["error"]);
            return Ok(message["result"].take());
        }
    }

    fn receive_message(&mut self) -> Result<Value> {
        let mut message = Vec::new();
        self.replies.read_until(0, &mut message)?;
        ensure!(message.pop() == Some(0), "chromium ended, or is not installed; `cargo xtask test` installs it");
        Ok(serde_json::from_slice(&message)?)
    }
}
