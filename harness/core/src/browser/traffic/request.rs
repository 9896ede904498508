//! Something that a page wants to send, and the patterns by which a task names it.

use std::str::FromStr;

use serde::Deserialize;
use url::{Position, Url};
use wildmatch::WildMatch;

/// Stands in the place of a method for a message on a WebSocket.
pub const SOCKET_METHOD: &str = "SEND";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub method: String,
    pub url: Url,
    /// As text, and cut if it is long.
    pub body: String,
    pub channel: Channel,
}

/// How a request is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// A link or a form.
    Document,
    /// A script's own request.
    Fetch,
    Beacon,
    Socket,
    /// A picture, a style sheet and the like.
    Resource,
}

/// Such as `POST /orders/*/save`. Without a `?` it is about the path alone.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RequestPattern {
    method: Option<String>,
    address: String,
}

#[derive(Debug, thiserror::Error)]
#[error("a request is written like \"POST /orders/*/save\"")]
pub struct BadPattern;

impl Request {
    /// Whether its method promises to change nothing.
    pub fn only_reads(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD" | "OPTIONS")
    }

    /// Without the user name and password.
    pub fn address(&self) -> String {
        let scheme = self.url.scheme();
        let rest = &self.url[Position::BeforeHost..Position::AfterQuery];
        format!("{scheme}://{rest}")
    }
}

impl RequestPattern {
    pub fn matches(&self, request: &Request) -> bool {
        let mut address = request.address();
        if self.address.starts_with('/') {
            address = request.url[Position::BeforePath..Position::AfterQuery].to_owned();
        }
        if !self.address.contains('?') {
            address.truncate(address.find('?').unwrap_or(address.len()));
        }
        // In a pattern, `?` begins the query and stands for no other character.
        let [pattern, address] = [&self.address, &address].map(|it| it.replace('?', "\n"));
        self.method.as_ref().is_none_or(|it| *it == request.method)
            && WildMatch::new(&pattern).matches(&address)
    }
}

impl FromStr for RequestPattern {
    type Err = BadPattern;

    fn from_str(text: &str) -> Result<Self, BadPattern> {
        let (method, address) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [address] => (None, address),
            [method, address] => (Some(method.to_uppercase()), address),
            _ => return Err(BadPattern),
        };
        if !address.starts_with('/') && !address.contains("://") {
            return Err(BadPattern);
        }
        Ok(Self {
            method,
            address: address.to_owned(),
        })
    }
}

impl TryFrom<String> for RequestPattern {
    type Error = BadPattern;

    fn try_from(text: String) -> Result<Self, BadPattern> {
        text.parse()
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// From a line such as `POST /path body`.
    pub fn request(line: &str) -> Request {
        let mut words = line.splitn(3, ' ');
        let method = words.next().unwrap().into();
        let url = format!("http://shop.test{}", words.next().unwrap());
        Request {
            method,
            url: url.parse().unwrap(),
            body: words.next().unwrap_or("").into(),
            channel: Channel::Fetch,
        }
    }

    #[test]
    fn a_pattern_names_a_method_and_a_whole_path() {
        for (pattern, line, matches) in [
            ("post /orders/*/save", "POST /orders/7/save?x=1", true),
            ("POST /orders", "POST /orders/7", false),
            ("POST /orders", "DELETE /orders", false),
            ("/go?to=*", "GET /go?to=7", true),
            ("/go?to=*", "GET /go/to=7", false),
            ("http://shop.test/*", "PUT /a", true),
        ] {
            let parsed: RequestPattern = pattern.parse().unwrap();
            assert_eq!(parsed.matches(&request(line)), matches, "{pattern}: {line}");
        }
        assert!("POST orders".parse::<RequestPattern>().is_err());
    }
}
