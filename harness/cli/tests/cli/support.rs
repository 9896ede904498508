//! Runs the binary in a folder of its own, and serves mocks for it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_loopproof");
pub const KEY: &str = "a-key-that-must-not-leak";
pub const KEY_VARIABLE: &str = "LOOPPROOF_API_KEY";
pub const DEFAULT_OUT: &str = "loopproof-report";

// The exit codes.
pub const PASSED: i32 = 0;
pub const FAILED: i32 = 1;
pub const USAGE: i32 = 2;
pub const UNPROVEN: i32 = 3;

/// An empty folder in which the binary runs.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The binary with these arguments, written as for a shell, and with the key set.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(shlex::split(arguments).unwrap());
        command.current_dir(self.0.path());
        // With a line ending, as a key has when it comes out of a file.
        command.env(KEY_VARIABLE, format!("{KEY}\r\n"));
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Finished {
        finish(&mut self.command(arguments))
    }

    /// Runs a line from a report in a shell, which finds the binary on its path.
    #[track_caller]
    pub fn paste(&self, line: &str, variables: &[(&str, &str)]) -> Finished {
        let folder = Path::new(BINARY).parent().unwrap().display();
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.0.path());
        shell.env(
            "PATH",
            format!("{folder}:{}", std::env::var("PATH").unwrap()),
        );
        finish(shell.env(KEY_VARIABLE, KEY).envs(variables.iter().copied()))
    }

    /// The content of every file in `folder`, at any depth, by its path.
    pub fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(folder)).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                files.extend(self.files(path.to_str().unwrap()));
            } else {
                files.insert(path.clone(), fs::read(path).unwrap());
            }
        }
        files
    }

    #[track_caller]
    pub fn assert_nowhere(&self, folder: &str, words: &str) {
        for (path, bytes) in self.files(folder) {
            let holds = String::from_utf8_lossy(&bytes).contains(words);
            assert!(!holds, "{} holds {words}", path.display());
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The `report.json` in the folder `out`.
    pub fn report(&self, out: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{out}/report.json"))).unwrap()
    }
}

/// The first target's result on a check.
pub fn check<'a>(report: &'a Value, id: &str) -> &'a Value {
    let layers = report["targets"][0]["layers"].as_array().unwrap();
    let mut checks = layers
        .iter()
        .flat_map(|it| it["checks"].as_array().unwrap());
    checks.find(|check| check["id"] == id).unwrap()
}

/// A command that has ended.
pub struct Finished {
    command: String,
    code: i32,
    /// Standard output, and then standard error.
    pub text: String,
}

#[track_caller]
pub fn finish(command: &mut Command) -> Finished {
    finish_with_input(command, "")
}

/// Also asserts what must hold for every command: it prints no key, and no colours into a pipe.
#[track_caller]
pub fn finish_with_input(command: &mut Command, input: &str) -> Finished {
    command.stdin(Stdio::piped());
    command.stdout(Stdio::piped());
    command.stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let stdin = child.stdin.as_mut().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();

    let finished = Finished {
        command: format!("{command:?}"),
        code: output.status.code().unwrap(),
        text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    };
    finished.never_says(KEY).never_says("\u{1b}")
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let holds = self.code == code;
        self.require(holds, &format!("exit with {code}"))
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let holds = self.text.contains(words);
        self.require(holds, &format!("say {words:?}"))
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        let holds = !self.text.contains(words);
        self.require(holds, &format!("not say {words:?}"))
    }

    #[track_caller]
    fn require(self, holds: bool, expectation: &str) -> Self {
        assert!(
            holds,
            "{}\nshould {expectation}, and exited with {}:\n{}",
            self.command, self.code, self.text
        );
        self
    }
}

/// `loopproof mock` on a free port. It ends when it is dropped.
pub struct Mock {
    process: Child,
    pub url: String,
}

impl Mock {
    pub fn correct() -> Self {
        Self::with_faults(&[])
    }

    pub fn with_faults(faults: &[&str]) -> Self {
        let mut command = Command::new(BINARY);
        command.args(["mock", "--listen", "0", "--key", KEY]);
        for fault in faults {
            command.args(["--fault", fault]);
        }
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();

        let mut greeting = String::new();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        output.read_line(&mut greeting).unwrap();
        let url = greeting.split(' ').find(|word| word.starts_with("http"));
        Self {
            process,
            url: url.unwrap().to_owned(),
        }
    }

    /// The command that runs one dialect against this mock, with these flags added.
    pub fn run_with(&self, flags: &str) -> String {
        let url = &self.url;
        format!("run --url {url} --model gemini-3.8-flash --dialect generate-content {flags}")
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        // A panic here would hide the failure of the test.
        if self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}
