//! The small process that stands between the gateway and each server, so that no server outlives the gateway.
//!
//! It shares the server's standard input without reading it. When that pipe closes, because the gateway let go of it
//! or was killed, the supervisor ends the server and everything that the server started.

use std::ffi::OsString;
use std::io;
use std::process::Command;

/// The argument that makes `acg` a supervisor.
pub const COMMAND: &str = "__supervise";

/// Runs `command` to its end, and gives its exit code.
#[cfg(unix)]
pub fn run(command: &[OsString]) -> io::Result<u8> {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::process::{Pid, Signal, kill_process_group};

    /// What a server gets after its input closes, and again after SIGTERM.
    const GRACE: Duration = Duration::from_millis(700);

    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    orphans::adopt();
    let mut server = Command::new(program).args(arguments).process_group(0).spawn()?;
    let group = Pid::from_child(&server);
    let (on_exit, events) = mpsc::channel();
    let on_hangup = on_exit.clone();
    thread::spawn(move || on_exit.send(server.wait().ok()));
    thread::spawn(move || {
        while poll(&mut [PollFd::new(&io::stdin(), PollFlags::HUP)], None) == Err(rustix::io::Errno::INTR) {}
        on_hangup.send(None)
    });

    let mut status = events.recv().ok().flatten().or_else(|| events.recv_timeout(GRACE).ok().flatten());
    if kill_process_group(group, Signal::TERM).is_ok() {
        status = status.or_else(|| events.recv_timeout(GRACE).ok().flatten());
        let _ = kill_process_group(group, Signal::KILL);
    }
    orphans::kill();
    Ok(status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal))).unwrap_or(1) as u8)
}

#[cfg(not(unix))]
pub fn run(command: &[OsString]) -> io::Result<u8> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // `npx` is a `.cmd`, and by itself Rust looks only for an `.exe`.
    Ok(Command::new(which::which(program).unwrap_or(program.into())).args(arguments).status()?.code().unwrap_or(1)
        as u8)
}

/// A descendant that starts a session of its own, as browsers do, escapes the process group. Linux can hand it to us.
#[cfg(target_os = "linux")]
mod orphans {
    use std::fs;

    use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid};

    pub fn adopt() {
        let _ = set_child_subreaper(Some(getpid()));
    }

    /// Each one that dies leaves its own children to us, so this goes on until there are none.
    pub fn kill() {
        loop {
            let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
            let children = processes.filter_map(|process| {
                let stat = fs::read_to_string(process.path().join("stat")).ok()?;
                let parent = Pid::from_raw(stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?)?;
                Pid::from_raw(process.file_name().to_str()?.parse().ok().filter(|_| parent == getpid())?)
            });
            let killed = children.filter(|child| kill_process(*child, Signal::KILL).is_ok());
            let killed: Vec<_> = killed.collect();
            if killed.is_empty() {
                return;
            }
            for child in killed {
                let _ = waitpid(Some(child), WaitOptions::empty());
            }
        }
    }
}

#[cfg(all(unix, not(target_os = "linux")))]
mod orphans {
    pub fn adopt() {}

    pub fn kill() {}
}
