//! Finds and starts Chromium. It speaks over a pipe, so it opens no port and exits when we do.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal, WaitOptions, geteuid, kill_process_group, waitpgid};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::BrowserError;

/// The headless shell first: it starts and steps about twice as fast.
const NAMES: [&str; 8] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

const FLAGS: &str = "--headless --remote-debugging-pipe --no-startup-window --no-first-run --no-default-browser-check \
    --disable-background-networking --disable-component-update --disable-sync --disable-quic --disable-extensions \
    --disable-breakpad --disable-gpu --disable-dev-shm-usage --disable-smooth-scrolling --disable-lcd-text --mute-audio \
    --disable-background-timer-throttling --disable-renderer-backgrounding --disable-back-forward-cache \
    --force-color-profile=srgb --password-store=basic --use-mock-keychain --enable-features=CDPScreenshotNewSurface \
    --force-webrtc-ip-handling-policy=disable_non_proxied_udp --webrtc-ip-handling-policy=disable_non_proxied_udp";

/// All that the browser learns of our environment. Keys are not among it.
const INHERITED: [&str; 7] = [
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "TZ",
    "FONTCONFIG_FILE",
    "LD_LIBRARY_PATH",
];

pub struct Process {
    child: Child,
    group: Option<Pid>,
    path: PathBuf,
    profile: TempDir,
}

fn find() -> Result<PathBuf, String> {
    match std::env::var_os("LOOPPROOF_BROWSER").filter(|name| !name.is_empty()) {
        Some(name) => which::which(&name)
            .map_err(|_| format!("LOOPPROOF_BROWSER names {}, which is not an executable", name.display())),
        None => NAMES.iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
            "Chromium or Chrome is not on the PATH; install one, or name its executable in LOOPPROOF_BROWSER".into()
        }),
    }
}

impl Process {
    pub fn start() -> Result<(Self, tokio::net::UnixStream), BrowserError> {
        let path = find().map_err(BrowserError::Unavailable)?;
        Self::spawn(path.clone()).map_err(|error| {
            BrowserError::Unavailable(format!("cannot start {}: {error}", path.display()))
        })
    }

    fn spawn(path: PathBuf) -> std::io::Result<(Self, tokio::net::UnixStream)> {
        let profile = tempfile::Builder::new()
            .prefix("loopproof-browser-")
            .tempdir()?;
        let (ours, theirs) = UnixStream::pair()?;
        let mapping = |child_fd| {
            std::io::Result::Ok(FdMapping {
                parent_fd: OwnedFd::from(theirs.try_clone()?),
                child_fd,
            })
        };
        let mut command = Command::new(&path);
        command
            .args(FLAGS.split(' '))
            .arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium refuses to start as root with its sandbox on.
        command.args(geteuid().is_root().then_some("--no-sandbox"));
        command.env_clear().envs(
            INHERITED
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(profile.path().join("stderr"))?);
        // Its own group, since a distribution's wrapper script may stand between us and the browser.
        command
            .process_group(0)
            .fd_mappings(vec![mapping(3)?, mapping(4)?])
            .map_err(std::io::Error::other)?;
        let child = command.spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        ours.set_nonblocking(true)?;
        Ok((
            Self {
                child,
                group,
                path,
                profile,
            },
            tokio::net::UnixStream::from_std(ours)?,
        ))
    }

    /// Says why the browser did not come up, in its own last words if it left any.
    pub async fn explain(&mut self, error: &BrowserError) -> String {
        let ended = tokio::time::timeout(Duration::from_millis(500), self.child.wait()).await;
        let what = if let Ok(Ok(status)) = ended {
            format!("ended at once ({status})")
        } else {
            format!("did not start ({error})")
        };
        let log = std::fs::read_to_string(self.profile.path().join("stderr")).unwrap_or_default();
        let last_words = log
            .lines()
            .find(|line| line.contains("FATAL"))
            .or(log.lines().last())
            .unwrap_or_default();
        format!("{} {what} {last_words}", self.path.display())
            .trim_end()
            .into()
    }

    /// Kills the browser and returns when all its processes are gone. Its profile holds nothing worth a slow goodbye.
    pub async fn end(mut self) {
        let Some(group) = self.group.take() else {
            return;
        };
        // Its children become ours as their parents die, so that none is left for init to clear away.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        let _ = kill_process_group(group, Signal::KILL);
        let _ = self.child.wait().await;
        let reap = move || while waitpgid(group, WaitOptions::empty()).is_ok() {};
        let _ = tokio::task::spawn_blocking(reap).await;
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(None);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self
            .group
            .map(|group| kill_process_group(group, Signal::KILL));
    }
}
