//! The flags that describe one endpoint.

use std::net::SocketAddr;
use std::num::NonZeroU32;

use clap::Args;
use loopproof_wire::dialect::{Auth, ResultForm, Spelling};

use super::parsers::{address, one_of};

/// What the user wrote about an endpoint. A config's target is turned into this too.
#[derive(Args, Clone, Default)]
pub struct EndpointArgs {
    /// What the vendor's SDK would take as its base URL [default: the built-in mock]
    #[arg(long)]
    pub url: Option<String>,
    #[arg(long)]
    pub model: Option<String>,
    /// The variable that holds the key [default: LOOPPROOF_API_KEY]
    #[arg(long, value_name = "VAR", requires = "url")]
    pub key_env: Option<String>,
    /// Serve the mock here as the gateway's upstream, and watch both sides
    #[arg(long, value_name = "ADDR", requires = "url", value_parser = address)]
    pub upstream: Option<SocketAddr>,
    /// The target's name in reports and baselines [default: its host]
    #[arg(long, requires = "url")]
    pub name: Option<String>,
    /// Send a header, given as 'NAME: VALUE'
    #[arg(long = "header", value_name = "HEADER", requires = "url")]
    pub headers: Vec<String>,
    /// Send a secret header, given as 'NAME: VAR'
    #[arg(long = "header-env", value_name = "HEADER", requires = "url")]
    pub secret_headers: Vec<String>,
    /// Add this JSON object's fields to each request
    #[arg(long, value_name = "JSON", requires = "url")]
    pub extra_body: Option<String>,
    /// The most requests a minute that the key may send [default: learnt from 429s]
    #[arg(long, value_name = "N", requires = "url")]
    pub rpm: Option<NonZeroU32>,
    /// Pin how the key is sent, or say that the gateway has no keys
    #[arg(long, requires = "url", value_parser = one_of::<Auth>())]
    pub auth: Option<Auth>,
    /// Pin how the tool is declared on OpenAI-style dialects
    #[arg(long, requires = "url", value_parser = one_of::<Spelling>())]
    pub tool_spelling: Option<Spelling>,
    /// Pin where a result's screenshot goes on OpenAI-style dialects
    #[arg(long, requires = "url", value_parser = one_of::<ResultForm>())]
    pub result_form: Option<ResultForm>,
    /// Send the key over plain HTTP to a host other than this one
    #[arg(long, requires = "url")]
    pub allow_http: bool,
}

impl EndpointArgs {
    /// The flags that say the same.
    pub fn to_words(&self) -> Vec<String> {
        let mut flags = vec![
            ("--url", self.url.clone()),
            ("--model", self.model.clone()),
            ("--key-env", self.key_env.clone()),
            ("--upstream", self.upstream.map(|it| it.to_string())),
            ("--name", self.name.clone()),
            ("--extra-body", self.extra_body.clone()),
            ("--rpm", self.rpm.map(|it| it.to_string())),
            ("--auth", self.auth.map(|it| it.to_string())),
            (
                "--tool-spelling",
                self.tool_spelling.map(|it| it.to_string()),
            ),
            ("--result-form", self.result_form.map(|it| it.to_string())),
        ];
        for header in &self.headers {
            flags.push(("--header", Some(header.clone())));
        }
        for header in &self.secret_headers {
            flags.push(("--header-env", Some(header.clone())));
        }
        let mut words = Vec::new();
        for (flag, value) in flags {
            if let Some(value) = value {
                words.extend([flag.to_owned(), value]);
            }
        }
        if self.allow_http {
            words.push("--allow-http".into());
        }
        words
    }
}
