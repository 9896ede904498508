//! Runs the binary in a copy of the saved files, and talks to its mock.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const PASSED: i32 = 0;
pub const FAILED: i32 = 1;
pub const BAD_USAGE: i32 = 2;

const BINARY: &str = env!("CARGO_BIN_EXE_loopproof");
const MOCK_KEY: &str = "loopproof-mock-key";

/// A temporary copy of the files that the first release wrote or read.
pub struct SavedFiles {
    folder: TempDir,
}

impl SavedFiles {
    pub fn copy() -> Self {
        let folder = TempDir::new().unwrap();
        let saved = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/v1");
        copy_folder(&saved, folder.path());
        Self { folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// Replaces a piece of text that the file must hold exactly once.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        assert_eq!(text.matches(old).count(), 1, "{old:?} in {name}");
        fs::write(self.path(name), text.replace(old, new)).unwrap();
    }

    /// Runs loopproof in this folder, and returns all that it printed.
    #[track_caller]
    pub fn run(&self, arguments: &str, exit_code: i32) -> String {
        let (actual_code, printed) = self.run_to_any_exit(arguments);
        assert_eq!(actual_code, exit_code, "loopproof {arguments}\n{printed}");
        printed
    }

    pub fn run_to_any_exit(&self, arguments: &str) -> (i32, String) {
        let output = Command::new(BINARY)
            .args(arguments.split_whitespace())
            .current_dir(self.folder.path())
            .env("LOOPPROOF_API_KEY", MOCK_KEY)
            .env("GATEWAY_KEY", MOCK_KEY)
            .env("GOOGLE_KEY", MOCK_KEY)
            .env("GATEWAY_TENANT", "a-secret-tenant")
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), printed)
    }
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let entry = entry.unwrap();
        let copy = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &copy);
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
}

/// A running `loopproof mock`, which ends when this is dropped.
pub struct Mock {
    process: Child,
    /// `HOST:PORT`.
    pub address: String,
}

pub struct HttpResponse {
    /// The status line and the headers.
    pub head: String,
    pub body: String,
}

impl Mock {
    pub fn start(flags: &str) -> Self {
        let mut process = Command::new(BINARY)
            .args(["mock", "--listen", "127.0.0.1:0"])
            .args(flags.split_whitespace())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(process.stdout.take().unwrap());
        let mut announcement = String::new();
        stdout.read_line(&mut announcement).unwrap();
        let address = announcement
            .split_whitespace()
            .find_map(|word| word.strip_prefix("http://"))
            .unwrap()
            .to_owned();
        Self { process, address }
    }

    /// The bodies of the requests that arrived since the last call.
    pub fn take_requests(&self) -> Vec<Value> {
        let journal = self.send("GET", "/_mock/journal", "").json();
        let entries = journal.as_array().unwrap();
        entries
            .iter()
            .map(|entry| entry["request"].clone())
            .collect()
    }

    /// Speaks HTTP/1.0, in which a body has no framing and simply ends with the connection.
    pub fn send(&self, method: &str, path: &str, body: &str) -> HttpResponse {
        let request = format!(
            "{method} {path} HTTP/1.0\r\n\
             x-goog-api-key: {MOCK_KEY}\r\n\
             content-type: application/json\r\n\
             content-length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        connection.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        HttpResponse {
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        // These fail only if the mock has already ended.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl HttpResponse {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// A loopback address on which nothing listens yet.
pub fn free_address() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().to_string()
}

/// The result of one check in one target of a `report.json`.
#[track_caller]
pub fn check<'a>(target: &'a Value, id: &str) -> &'a Value {
    let layers = target["layers"].as_array().unwrap();
    layers
        .iter()
        .flat_map(|layer| layer["checks"].as_array().unwrap())
        .find(|check| check["id"] == id)
        .unwrap()
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

/// Every field of `old` must be in `new` with the same value. `new` may have more.
pub fn assert_keeps_every_field(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            for (name, old_field) in old_fields {
                let path = format!("{path}.{name}");
                assert!(new_fields.contains_key(name), "{path} is lost");
                assert_keeps_every_field(old_field, &new_fields[name], &path);
            }
        }
        (Value::Array(old_items), Value::Array(new_items)) => {
            assert_eq!(old_items.len(), new_items.len(), "the length of {path}");
            for (index, old_item) in old_items.iter().enumerate() {
                let path = format!("{path}[{index}]");
                assert_keeps_every_field(old_item, &new_items[index], &path);
            }
        }
        (Value::Number(old_number), Value::Number(new_number)) => {
            // Reading and writing a fraction can change its last digit.
            let difference = old_number.as_f64().unwrap() - new_number.as_f64().unwrap();
            assert!(difference.abs() < 1e-9, "{path} was {old} and is {new}");
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}
