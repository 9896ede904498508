//! An endpoint's URL as people paste it, and the places where each dialect may be found under it.

use url::{Host, Url};

use crate::dialect::Dialect;

const VERSIONS: [&str; 4] = ["v1", "v1beta", "v1beta1", "v1alpha"];

#[derive(Clone, Debug)]
pub struct Address {
    /// Without method path, and without a `key` parameter.
    given: Url,
    /// The path before the version.
    prefix: String,
    /// Vertex's `/v1beta1/projects/P/locations/L`.
    vertex: Option<String>,
    /// From `?key=`.
    pub key: Option<String>,
    /// From a whole generateContent path.
    pub model: Option<String>,
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Address {
    /// The errors never quote the URL, which may hold a key.
    pub fn parse(pasted: &str) -> Result<Self, String> {
        let pasted = pasted.trim().trim_matches(['"', '\'', '<', '>']);
        let parse =
            |text: &str| Url::parse(text).map_err(|error| format!("the URL is not valid: {error}"));
        let mut url = match pasted.contains("://") {
            true => parse(pasted)?,
            false => parse(&format!("http://{pasted}"))
                .ok()
                .filter(is_loopback)
                .map_or_else(|| parse(&format!("https://{pasted}")), Ok)?,
        };
        if !["http", "https"].contains(&url.scheme()) {
            return Err("the URL must start with https:// or http://".into());
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "the URL holds a user name or password; send it with --header-env instead".into(),
            );
        }
        let (keys, rest): (Vec<_>, Vec<_>) = url
            .query_pairs()
            .into_owned()
            .partition(|(name, _)| name == "key");
        let rest: Vec<_> = rest.into_iter().filter(|(name, _)| name != "alt").collect();
        url.set_query(None);
        url.set_fragment(None);
        if !rest.is_empty() {
            url.query_pairs_mut().extend_pairs(rest);
        }

        let path = url.path().replace("%3A", ":");
        let segments: Vec<&str> = path
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        let (base, model) = match segments.as_slice() {
            [base @ .., "models", method] => (base, method.split(':').next().map(str::to_owned)),
            [base @ .., "chat", "completions"]
            | [base @ .., "interactions" | "responses" | "models"] => (base, None),
            base => (base, None),
        };
        let join = |segments: &[&str]| {
            segments
                .iter()
                .map(|segment| format!("/{segment}"))
                .collect::<String>()
        };
        let vertex = base
            .windows(4)
            .position(|four| four[0] == "projects" && four[2] == "locations")
            .map(|at| join(&base[..at + 4]));
        let prefix = join(match base {
            [prefix @ .., version, "openai"] | [prefix @ .., version]
                if VERSIONS.contains(version) =>
            {
                prefix
            }
            prefix => prefix,
        });
        url.set_path(&join(base));
        Ok(Self {
            given: url,
            prefix,
            vertex,
            key: keys.into_iter().next().map(|(_, key)| key),
            model,
        })
    }

    pub fn url(&self) -> &Url {
        &self.given
    }

    pub fn is_vertex(&self) -> bool {
        self.vertex.is_some()
    }

    /// Where to look for `dialect`, most likely first. All are on the host that was given.
    pub fn bases(&self, dialect: Dialect) -> Vec<Url> {
        let (given, prefix) = (self.given.path().trim_end_matches('/'), &self.prefix);
        let versioned = (given != prefix).then(|| given.to_owned());
        let paths: Vec<String> = match (&self.vertex, dialect) {
            (Some(location), Dialect::Interactions) => vec![location.clone()],
            (Some(location), Dialect::GenerateContent) => {
                vec![format!("{location}/publishers/google")]
            }
            (Some(location), _) => vec![format!("{location}/endpoints/openapi")],
            (None, dialect) if dialect.is_native() => {
                let versioned = versioned.filter(|path| !path.ends_with("/openai"));
                versioned
                    .into_iter()
                    .chain([format!("{prefix}/v1beta"), format!("{prefix}/v1")])
                    .collect()
            }
            (None, _) => versioned
                .into_iter()
                .chain([
                    format!("{prefix}/v1"),
                    format!("{prefix}/v1beta/openai"),
                    prefix.clone(),
                ])
                .collect(),
        };
        let mut bases: Vec<Url> = Vec::new();
        for path in paths {
            let mut base = self.given.clone();
            base.set_path(&path);
            if !bases.contains(&base) {
                bases.push(base);
            }
        }
        bases
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(pasted: &str, dialect: Dialect) -> String {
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
            "\"https://relay.test/gemini/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse&key=k\"",
        ] {
            assert_eq!(
                first(pasted, Dialect::GenerateContent),
                "https://relay.test/gemini/v1beta",
                "{pasted}"
            );
        }
        assert_eq!(
            first("localhost:4000", Dialect::OpenaiChat),
            "http://localhost:4000/v1"
        );
        assert_eq!(
            first(
                "https://a.test/api/v1/responses?api-version=2",
                Dialect::OpenaiChat
            ),
            "https://a.test/api/v1?api-version=2"
        );
        let vertex = "https://a.test/v1beta1/projects/p/locations/global";
        assert_eq!(
            first(
                &format!("{vertex}/publishers/google/models/m:generateContent"),
                Dialect::Interactions
            ),
            vertex
        );
    }

    #[test]
    fn the_key_and_model_in_a_url_are_taken_out() {
        let address =
            Address::parse("https://a.test/v1/models/m:generateContent?key=hunter22").unwrap();
        assert_eq!(address.url().as_str(), "https://a.test/v1");
        assert_eq!(
            (address.key.as_deref(), address.model.as_deref()),
            (Some("hunter22"), Some("m"))
        );
        assert!(
            !Address::parse("https://me:hunter22@a.test")
                .unwrap_err()
                .contains("hunter22")
        );
    }
}
