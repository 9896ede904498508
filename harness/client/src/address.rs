//! An endpoint's URL as people paste it, and the places where each dialect may be found under it.

use loopproof_wire::dialect::Dialect;
use loopproof_wire::services::Service;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::http::is_loopback;

const VERSIONS: [&str; 4] = ["v1", "v1beta", "v1beta1", "v1alpha"];
/// Google serves the OpenAI-style dialects under this, after the version.
const COMPATIBILITY_SEGMENT: &str = "openai";

#[derive(Clone, Debug)]
pub struct Address {
    /// Without method path, and without a `key` parameter.
    given: Url,
    /// The path before the version.
    prefix: String,
    /// Whether it was pasted with the path of a method, so that nothing can be missing from it.
    had_method: bool,
    /// From `?key=`.
    pub key: Option<String>,
    /// From a whole generateContent path.
    pub model: Option<String>,
}

/// None of these quotes the URL, which may hold a key.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum BadAddress {
    #[error("the URL is not valid: {0}")]
    Syntax(url::ParseError),
    #[error("the URL must start with https:// or http://")]
    Scheme,
    #[error("the URL holds a user name or password; send it with --header-env instead")]
    Credentials,
}

impl Address {
    pub fn parse(pasted: &str) -> Result<Self, BadAddress> {
        let pasted = pasted.trim().trim_matches(['"', '\'', '<', '>']);
        let mut url = with_scheme(pasted).map_err(BadAddress::Syntax)?;
        if !["http", "https"].contains(&url.scheme()) {
            return Err(BadAddress::Scheme);
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(BadAddress::Credentials);
        }
        let key = take_key(&mut url);
        url.set_fragment(None);
        if url.path() == "/"
            && let Some(path) = Service::at(&url).and_then(|it| it.usual_path(&url))
        {
            url.set_path(path);
        }

        let path = url.path().replace("%3A", ":");
        let segments: Vec<&str> = path
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        let (base, model) = without_method(&segments);
        url.set_path(&join(base));
        Ok(Self {
            given: url,
            prefix: join(without_version(base)),
            had_method: base.len() < segments.len(),
            key,
            model,
        })
    }

    pub fn url(&self) -> &Url {
        &self.given
    }

    /// Where to look for `dialect`, most likely first. All are on the host that was given.
    pub fn bases(&self, dialect: Dialect) -> Vec<Url> {
        let mut bases: Vec<Url> = Vec::new();
        for path in self.base_paths(dialect) {
            let mut base = self.given.clone();
            base.set_path(&path);
            if !bases.contains(&base) {
                bases.push(base);
            }
        }
        bases
    }

    fn base_paths(&self, dialect: Dialect) -> Vec<String> {
        let capabilities = dialect.capabilities();
        let given = self.given.path().trim_end_matches('/');
        let service = Service::at(&self.given);
        if let Some(door) = service.and_then(|it| it.door(given, &dialect.to_string())) {
            return vec![door];
        }
        let mut paths = Vec::new();
        if self.is_base_as_given(dialect) {
            paths.push(given.to_owned());
        }
        for path in capabilities.base_paths {
            paths.push(format!("{}{path}", self.prefix));
        }
        paths
    }

    /// Whether the dialect may be right at the path that was pasted.
    fn is_base_as_given(&self, dialect: Dialect) -> bool {
        let given = self.given.path().trim_end_matches('/');
        let usual_paths = dialect.capabilities().base_paths;
        let is_for_compatibility = |path: &&str| path.ends_with(COMPATIBILITY_SEGMENT);
        if is_for_compatibility(&given) && !usual_paths.iter().any(is_for_compatibility) {
            return false;
        }
        let has_version = given != self.prefix;
        // OpenAI's SDKs add no version to their base URL, and Google's do.
        let needs_no_version = usual_paths.contains(&"") && !given.is_empty();
        has_version || needs_no_version || self.had_method
    }
}

/// Without a scheme, this machine is reached by http and any other by https.
fn with_scheme(text: &str) -> Result<Url, url::ParseError> {
    if text.contains("://") {
        return Url::parse(text);
    }
    match Url::parse(&format!("http://{text}")) {
        Ok(url) if is_loopback(&url) => Ok(url),
        _ => Url::parse(&format!("https://{text}")),
    }
}

/// Removes `key`, and `alt`, which belongs to one request and not to the endpoint.
fn take_key(url: &mut Url) -> Option<String> {
    let query = url.query()?.to_owned();
    let mut key = None;
    let mut kept = Vec::new();
    for parameter in query.split('&') {
        match parameter.split_once('=') {
            // No key holds a space, so a `+` is a plus.
            Some(("key", value)) => {
                key.get_or_insert(percent_decode_str(value).decode_utf8_lossy().into_owned());
            }
            Some(("alt", _)) => {}
            _ if parameter.is_empty() => {}
            _ => kept.push(parameter),
        }
    }
    let kept = kept.join("&");
    url.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
    key
}

/// The segments before the method, and the model if the method names one.
fn without_method<'a>(segments: &'a [&'a str]) -> (&'a [&'a str], Option<String>) {
    match segments {
        [base @ .., "models", method] => (base, method.split(':').next().map(str::to_owned)),
        [base @ .., "chat", "completions"] => (base, None),
        [base @ .., "interactions" | "responses" | "models"] => (base, None),
        base => (base, None),
    }
}

fn without_version<'a>(base: &'a [&'a str]) -> &'a [&'a str] {
    match base {
        [prefix @ .., version, COMPATIBILITY_SEGMENT] | [prefix @ .., version]
            if VERSIONS.contains(version) =>
        {
            prefix
        }
        prefix => prefix,
    }
}

fn join(segments: &[&str]) -> String {
    segments
        .iter()
        .map(|segment| format!("/{segment}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_base(pasted: &str, dialect: Dialect) -> String {
        Address::parse(pasted).unwrap().bases(dialect)[0].to_string()
    }

    #[test]
    fn every_way_to_paste_a_url_finds_the_same_place() {
        for pasted in [
            "https://relay.test/gemini",
            " relay.test/gemini/ \n",
            "https://relay.test/gemini//v1beta/",
            "https://relay.test/gemini/v1beta/interactions",
            "https://relay.test/gemini/v1beta/openai/chat/completions",
            "\"https://relay.test/gemini/v1beta/models/m:streamGenerateContent?alt=sse&key=k\"",
        ] {
            let base = first_base(pasted, Dialect::GenerateContent);
            assert_eq!(base, "https://relay.test/gemini/v1beta", "{pasted}");
        }
    }

    #[test]
    fn local_hosts_parameters_and_vertex_locations_are_kept() {
        let local = first_base("localhost:4000", Dialect::OpenaiChat);
        assert_eq!(local, "http://localhost:4000/v1");
        let with_parameter = first_base(
            "https://a.test/api/v1/responses?api-version=2",
            Dialect::OpenaiChat,
        );
        assert_eq!(with_parameter, "https://a.test/api/v1?api-version=2");
        let vertex = "https://a.test/v1beta1/projects/p/locations/global";
        let method = format!("{vertex}/publishers/google/models/m:generateContent");
        assert_eq!(first_base(&method, Dialect::Interactions), vertex);
    }

    #[test]
    fn a_hosted_services_url_leads_to_its_door() {
        use Dialect::{GenerateContent, OpenaiChat};
        let express = "https://aiplatform.googleapis.com/v1beta1/publishers/google";
        let compat = "https://gateway.ai.cloudflare.com/v1/account/gateway/compat";
        for (pasted, dialect, door) in [
            ("aiplatform.googleapis.com", GenerateContent, express),
            (
                &format!("{express}/models/m:generateContent"),
                GenerateContent,
                express,
            ),
            (compat, OpenaiChat, compat),
            (&format!("{compat}/chat/completions"), OpenaiChat, compat),
            ("openrouter.ai", OpenaiChat, "https://openrouter.ai/api/v1"),
            ("a.test/llm", OpenaiChat, "https://a.test/llm"),
            (
                "a.test/llm/models/m:generateContent",
                GenerateContent,
                "https://a.test/llm",
            ),
        ] {
            assert_eq!(first_base(pasted, dialect), door);
        }
    }

    #[test]
    fn the_key_and_model_in_a_url_are_taken_out() {
        let address =
            Address::parse("https://a.test/v1/models/m:generateContent?key=hunter22").unwrap();
        assert_eq!(address.url().as_str(), "https://a.test/v1");
        assert_eq!(address.key.as_deref(), Some("hunter22"));
        assert_eq!(address.model.as_deref(), Some("m"));
        for spelling in ["a+b", "a%2Bb"] {
            let address = Address::parse(&format!("a.test?key={spelling}")).unwrap();
            assert_eq!(address.key.as_deref(), Some("a+b"));
        }
        let error = Address::parse("https://me:hunter22@a.test").unwrap_err();
        assert!(!error.to_string().contains("hunter22"));
    }
}
