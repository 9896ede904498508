//! An endpoint's URL as people paste it, and the places where each dialect may be found under it.

use loopproof_wire::dialect::Dialect;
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
    /// Vertex's `/v1beta1/projects/P/locations/L`.
    vertex_location: Option<String>,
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
            vertex_location: vertex_location(base),
            key,
            model,
        })
    }

    pub fn url(&self) -> &Url {
        &self.given
    }

    pub fn is_vertex(&self) -> bool {
        self.vertex_location.is_some()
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
        if let Some(location) = &self.vertex_location {
            return vec![format!("{location}{}", capabilities.vertex_path)];
        }
        let given = self.given.path().trim_end_matches('/');
        let is_for_compatibility = |path: &str| path.ends_with(COMPATIBILITY_SEGMENT);
        let fits_dialect = !is_for_compatibility(given)
            || capabilities
                .base_paths
                .iter()
                .any(|path| is_for_compatibility(path));
        let has_version = given != self.prefix;
        let mut paths = Vec::new();
        if has_version && fits_dialect {
            paths.push(given.to_owned());
        }
        for path in capabilities.base_paths {
            paths.push(format!("{}{path}", self.prefix));
        }
        paths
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
    let parameters: Vec<(String, String)> = url.query_pairs().into_owned().collect();
    url.set_query(None);
    let mut key = None;
    for (name, value) in parameters {
        if name == "key" {
            key.get_or_insert(value);
        } else if name != "alt" {
            url.query_pairs_mut().append_pair(&name, &value);
        }
    }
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

fn vertex_location(base: &[&str]) -> Option<String> {
    let is_location = |four: &[&str]| matches!(four, ["projects", _, "locations", _]);
    let start = base.windows(4).position(is_location)?;
    Some(join(&base[..start + 4]))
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
    fn the_key_and_model_in_a_url_are_taken_out() {
        let address =
            Address::parse("https://a.test/v1/models/m:generateContent?key=hunter22").unwrap();
        assert_eq!(address.url().as_str(), "https://a.test/v1");
        assert_eq!(address.key.as_deref(), Some("hunter22"));
        assert_eq!(address.model.as_deref(), Some("m"));
        let error = Address::parse("https://me:hunter22@a.test").unwrap_err();
        assert!(!error.to_string().contains("hunter22"));
    }
}
