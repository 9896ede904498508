//! Finds, starts and ends Chromium.
//!
//! It speaks over a pipe, so it opens no port and exits when we do.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use loopproof_client::Trust;
use rustix::process::{Pid, Signal, WaitOptions, geteuid, kill_process_group, waitpgid};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::authorities;
use super::error::BrowserError;

/// The headless shell comes first: it starts and steps about twice as fast.
const EXECUTABLES: [&str; 8] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    // No traffic of its own, and none that could pass the proxy.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    // A mask can be found only in a frame that shares the page's process. All are of allowed origins.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateSandboxedIframes",
    // As little as possible is asked of the machine.
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    // Pages run at full speed, and going back loads them with the usual events.
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    "--disable-back-forward-cache",
    // Screenshots are quick and repeatable.
    "--disable-smooth-scrolling",
    "--disable-lcd-text",
    "--force-color-profile=srgb",
    "--enable-features=CDPScreenshotNewSurface",
];

/// All that the browser learns of our environment. API keys are not among it.
const INHERITED_VARIABLES: [&str; 7] = [
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "TZ",
    "FONTCONFIG_FILE",
    "LD_LIBRARY_PATH",
];

/// With `--remote-debugging-pipe`, Chromium reads commands from 3 and writes to 4.
const DEVTOOLS_DESCRIPTORS: [i32; 2] = [3, 4];

/// The file in the profile folder that takes the browser's standard error.
const LOG_FILE: &str = "stderr";

/// How long a browser that failed to start is given to exit, so that its status can be reported.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// A browser that we started. Dropping it kills the browser without waiting.
pub struct Process {
    child: Child,
    /// `None` once the group has been killed.
    group: Option<Pid>,
    executable: PathBuf,
    profile: TempDir,
}

impl Process {
    /// Returns the process and our end of its DevTools pipe.
    pub fn start(trust: &Trust) -> Result<(Self, tokio::net::UnixStream), BrowserError> {
        let executable = find_executable()?;
        Self::spawn(&executable, trust).map_err(|error| {
            BrowserError::Unavailable(format!("cannot start {}: {error}", executable.display()))
        })
    }

    fn spawn(executable: &Path, trust: &Trust) -> io::Result<(Self, tokio::net::UnixStream)> {
        let profile = tempfile::Builder::new()
            .prefix("loopproof-browser-")
            .tempdir()?;
        let (our_end, browser_end) = UnixStream::pair()?;
        let mut command = command(executable, profile.path(), &browser_end)?;
        if !trust.authorities.is_empty() {
            authorities::install(trust, profile.path())?;
            command.env("HOME", profile.path());
        }
        let child = command.spawn()?;
        let process = Self {
            group: child.id().and_then(|id| Pid::from_raw(id as i32)),
            child,
            executable: executable.into(),
            profile,
        };

        our_end.set_nonblocking(true)?;
        let pipe = tokio::net::UnixStream::from_std(our_end)?;
        Ok((process, pipe))
    }

    /// Says why the browser did not answer its first command, quoting its log if it left one.
    pub async fn explain_failed_start(&mut self, error: &BrowserError) -> BrowserError {
        let what_happened = match tokio::time::timeout(EXIT_WAIT, self.child.wait()).await {
            Ok(Ok(status)) => format!("ended at once ({status})"),
            _ => format!("did not start ({error})"),
        };
        let mut message = format!("{} {what_happened}", self.executable.display());
        if let Some(line) = self.fatal_or_last_log_line() {
            message = format!("{message} {line}");
        }
        BrowserError::Unavailable(message.trim_end().into())
    }

    /// Returns `None` if the log is empty or cannot be read.
    fn fatal_or_last_log_line(&self) -> Option<String> {
        let log = fs::read_to_string(self.profile.path().join(LOG_FILE)).ok()?;
        let fatal = log.lines().find(|line| line.contains("FATAL"));
        let line = fatal.or(log.lines().last())?;
        Some(line.into())
    }

    /// Kills the browser, and returns when all its processes are gone.
    ///
    /// Its profile is thrown away, so an orderly shutdown would only cost time.
    pub async fn end(mut self) {
        let Some(group) = self.group.take() else {
            return;
        };
        adopt_orphans(true);
        kill(group);
        // Waiting fails only if there is nothing left to wait for.
        let _ = self.child.wait().await;
        let _ = tokio::task::spawn_blocking(move || reap(group)).await;
        adopt_orphans(false);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            kill(group);
        }
    }
}

fn find_executable() -> Result<PathBuf, BrowserError> {
    if let Some(name) = std::env::var_os("LOOPPROOF_BROWSER")
        && !name.is_empty()
    {
        return which::which(&name).map_err(|_| {
            let name = name.display();
            let why = format!("LOOPPROOF_BROWSER names {name}, which is not an executable");
            BrowserError::Unavailable(why)
        });
    }
    for name in EXECUTABLES {
        if let Ok(path) = which::which(name) {
            return Ok(path);
        }
    }
    let why = "Chromium or Chrome is not on the PATH; \
               install one, or name its executable in LOOPPROOF_BROWSER";
    Err(BrowserError::Unavailable(why.into()))
}

fn command(executable: &Path, profile: &Path, pipe: &UnixStream) -> io::Result<Command> {
    let mut command = Command::new(executable);
    command.args(FLAGS);
    command.arg(format!("--user-data-dir={}", profile.display()));
    // Chromium refuses to start as root with its sandbox on.
    if geteuid().is_root() {
        command.arg("--no-sandbox");
    }

    command.env_clear();
    for name in INHERITED_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }

    command.stdin(Stdio::null());
    command.stdout(Stdio::null());
    command.stderr(File::create(profile.join(LOG_FILE))?);

    let mut mappings = Vec::new();
    for child_fd in DEVTOOLS_DESCRIPTORS {
        let parent_fd = OwnedFd::from(pipe.try_clone()?);
        mappings.push(FdMapping {
            parent_fd,
            child_fd,
        });
    }
    command.fd_mappings(mappings).map_err(io::Error::other)?;

    // A group of its own, since our child may be a distribution's wrapper script, and killing
    // only that would leave the browser running.
    command.process_group(0);
    Ok(command)
}

fn kill(group: Pid) {
    // This fails only if the group has ended already.
    let _ = kill_process_group(group, Signal::KILL);
}

/// Waits for each of our children in the group.
fn reap(group: Pid) {
    while waitpgid(group, WaitOptions::empty()).is_ok() {}
}

/// While this is on, a process whose parent dies becomes our child, so that we can wait for it.
#[cfg(target_os = "linux")]
fn adopt_orphans(on: bool) {
    let adopter = on.then(rustix::process::getpid);
    // If this fails, the orphans go to init as usual.
    let _ = rustix::process::set_child_subreaper(adopter);
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans(_on: bool) {}
