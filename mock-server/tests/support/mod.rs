//! A client for the mock's tests.

use loopproof_mock_server::{Config, DEFAULT_KEY, Mock};
use loopproof_test_site::server::any_port;
use reqwest::Client;
use serde_json::Value;

pub struct Reply {
    pub status: u16,
    #[allow(dead_code, reason = "not every test file reads it")]
    pub retry_after: Option<String>,
    pub text: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }
}

pub async fn start(config: Config) -> Mock {
    Mock::start(any_port(), config).await.unwrap()
}

pub async fn post(mock: &Mock, path: &str, body: &Value) -> Reply {
    post_text(mock, path, DEFAULT_KEY, body.to_string()).await
}

pub async fn post_text(mock: &Mock, path: &str, key: &str, body: String) -> Reply {
    // This fails only if a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder().no_proxy().build().unwrap();
    let request = client.post(mock.url() + path).body(body);
    let request = match path {
        "/v1/chat/completions" | "/v1/responses" => request.bearer_auth(key),
        _ => request.header("x-goog-api-key", key),
    };
    let response = request.send().await.unwrap();
    let retry_after = response.headers().get("retry-after");
    Reply {
        retry_after: retry_after.map(|delay| delay.to_str().unwrap().to_owned()),
        status: response.status().as_u16(),
        text: response.text().await.unwrap(),
    }
}
