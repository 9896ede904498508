//! Confines a browser context with a proxy that refuses every request.
//!
//! The allowed origins bypass the proxy, so whatever reaches it was bound elsewhere. This covers
//! pages, workers, popups and sockets alike.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Origin;

const REQUEST_DEADLINE: Duration = Duration::from_secs(10);
const MOST_REQUEST_LINE_BYTES: u64 = 8 * 1024;

pub struct RefusingProxy {
    pub url: String,
    /// Dropping it stops the proxy.
    _server: JoinSet<()>,
}

impl RefusingProxy {
    /// `on_refusal` is given the address of each request.
    pub async fn start(
        on_refusal: impl Fn(&str) + Clone + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let mut server = JoinSet::new();
        server.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let refusal = refuse(stream, on_refusal.clone());
                tokio::spawn(tokio::time::timeout(REQUEST_DEADLINE, refusal));
            }
        });
        Ok(Self {
            url,
            _server: server,
        })
    }
}

/// Chromium's rules for letting `origins`, and WebSockets to them, bypass the proxy.
pub fn bypass_list(origins: &[Origin]) -> String {
    // Loopback bypasses a proxy by default. The rule that ends this must come first.
    let mut rules = vec!["<-loopback>".to_owned()];
    for origin in origins {
        if let Origin::Tuple(scheme, host, port) = origin {
            let socket_scheme = scheme.replace("http", "ws");
            rules.push(format!("{scheme}://{host}:{port}"));
            rules.push(format!("{socket_scheme}://{host}:{port}"));
        }
    }
    rules.join(";")
}

async fn refuse(mut stream: TcpStream, on_refusal: impl Fn(&str)) -> io::Result<()> {
    let mut request_line = String::new();
    let mut reader = BufReader::new((&mut stream).take(MOST_REQUEST_LINE_BYTES));
    reader.read_line(&mut request_line).await?;
    if let Some(address) = request_line.split(' ').nth(1) {
        on_refusal(address);
    }

    // With 204 a refused navigation leaves the page as it was. A tunnel must not get a 2xx.
    let status = if request_line.starts_with("CONNECT") {
        "403 Forbidden"
    } else {
        "204 No Content"
    };
    let response = format!("HTTP/1.1 {status}\r\nconnection: close\r\n\r\n");
    stream.write_all(response.as_bytes()).await?;
    stream.shutdown().await
}
