//! A local server's process, and the last of what it wrote to standard error.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::watch;

use super::{MARK, supervisor};

/// Kept, so that the part shown is still whole after secrets are masked in it.
const KEPT: usize = 16 << 10;
/// How long a failure waits for the process's last words.
const LAST_WORDS: Duration = Duration::from_millis(300);
/// Longer than the supervisor takes to end a server that resists.
const ENDING: Duration = Duration::from_secs(4);

#[derive(Default)]
struct Trace {
    stderr: VecDeque<u8>,
    /// Set once the process has ended.
    exit_code: Option<i32>,
}

/// It runs until the `ChildStdin` that came with it is dropped.
#[derive(Clone)]
pub struct Process(watch::Receiver<Trace>);

impl Process {
    pub fn start(
        command: &[String],
        env: &BTreeMap<String, String>,
        cwd: &Path,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        // On Linux this name holds even after an upgrade has replaced the file.
        let program =
            if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
        let mut start = Command::new(program);
        start.arg(supervisor::COMMAND).args(command).env_clear().envs(env).env(MARK, "1").current_dir(cwd);
        // In a group of its own, it survives a signal to the gateway's group for long enough to clean up.
        #[cfg(unix)]
        start.arg0("acg").process_group(0);
        let mut child = start.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let trace = Arc::new(watch::Sender::new(Trace::default()));
        let process = Self(trace.subscribe());
        // A pipe that nobody reads fills up, and freezes the server.
        tokio::spawn(async move {
            let mut chunk = vec![0; KEPT];
            while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
                trace.send_modify(|trace| {
                    trace.stderr.extend(&chunk[..length]);
                    trace.stderr.drain(..trace.stderr.len().saturating_sub(KEPT));
                });
            }
            let code = child.wait().await.ok().and_then(|status| status.code());
            trace.send_modify(|trace| trace.exit_code = Some(code.unwrap_or(-1)));
        });
        Ok((process, stdout, stdin))
    }

    /// Its exit code if it has ended, and its standard error.
    pub async fn last_words(&self) -> (Option<i32>, String) {
        self.wait(LAST_WORDS).await;
        let trace = self.0.borrow();
        (trace.exit_code, String::from_utf8_lossy(&Vec::from(trace.stderr.clone())).into())
    }

    pub async fn ended(&self) {
        self.wait(ENDING).await;
    }

    async fn wait(&self, patience: Duration) {
        let _ = tokio::time::timeout(patience, self.0.clone().wait_for(|trace| trace.exit_code.is_some())).await;
    }
}
