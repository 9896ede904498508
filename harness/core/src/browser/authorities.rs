//! Makes a browser that we start trust the user's certificate authorities.
//!
//! Chromium on Linux reads them from an NSS database in its home folder. Its flags for this would
//! switch checks off, so they are not used.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use loopproof_client::Trust;

const DATABASE: &str = ".pki/nssdb";

/// `home` must become the browser's home folder.
pub fn install(trust: &Trust, home: &Path) -> io::Result<()> {
    if !cfg!(target_os = "linux") {
        return Err(io::Error::other(
            "here it trusts only the system's authorities; add yours to those and drop --ca-cert",
        ));
    }
    let folder = home.join(DATABASE);
    std::fs::create_dir_all(&folder)?;
    certutil(&folder, &["-N", "--empty-password"], &[])?;
    for (number, authority) in trust.authorities.iter().enumerate() {
        let name = format!("authority {number}");
        certutil(&folder, &["-A", "-n", &name, "-t", "C,,"], authority)?;
    }
    Ok(())
}

fn certutil(database: &Path, arguments: &[&str], input: &[u8]) -> io::Result<()> {
    let program = which::which("certutil").map_err(|_| {
        io::Error::other("--ca-cert needs certutil for it; install libnss3-tools or nss-tools")
    })?;
    let mut child = Command::new(program)
        .args(arguments)
        .arg("-d")
        .arg(format!("sql:{}", database.display()))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(input)?;
    }
    let output = child.wait_with_output()?;
    if output.status.success() {
        return Ok(());
    }
    let why = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(why.trim().to_owned()))
}
