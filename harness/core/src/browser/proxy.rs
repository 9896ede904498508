//! A proxy that refuses everything. A context's allowed origins bypass it, so whatever arrives here
//! tried to leave: pages, workers, popups and sockets alike.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Origin;

pub struct RefusingProxy {
    pub proxy: String,
    _serving: JoinSet<()>,
}

impl RefusingProxy {
    pub async fn raise(
        on_refusal: impl Fn(&str) + Clone + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let proxy = format!("http://{}", listener.local_addr()?);
        let mut serving = JoinSet::new();
        serving.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(tokio::time::timeout(
                    Duration::from_secs(10),
                    refuse(stream, on_refusal.clone()),
                ));
            }
        });
        Ok(Self {
            proxy,
            _serving: serving,
        })
    }
}

/// The order matters: loopback is bypassed by default until the first rule says otherwise.
pub fn bypass_list(origins: &[Origin]) -> String {
    let rules = origins.iter().flat_map(|origin| match origin {
        Origin::Tuple(scheme, host, port) => [scheme.clone(), scheme.replace("http", "ws")]
            .map(|scheme| format!(";{scheme}://{host}:{port}"))
            .to_vec(),
        Origin::Opaque(_) => Vec::new(),
    });
    ["<-loopback>".to_owned()]
        .into_iter()
        .chain(rules)
        .collect()
}

async fn refuse(mut stream: TcpStream, on_refusal: impl Fn(&str)) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new((&mut stream).take(8 << 10))
        .read_line(&mut line)
        .await?;
    line.split(' ').nth(1).into_iter().for_each(on_refusal);
    // With 204 a refused navigation leaves the page as it was. A tunnel must not get a 2xx.
    let status = if line.starts_with("CONNECT") {
        "403 Forbidden"
    } else {
        "204 No Content"
    };
    stream
        .write_all(format!("HTTP/1.1 {status}\r\nconnection: close\r\n\r\n").as_bytes())
        .await?;
    stream.shutdown().await
}
