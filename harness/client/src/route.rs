//! How one dialect reaches an endpoint.

use loopproof_wire::dialect::{Auth, Dialect, Encoding, Mode, ResultForm, Spelling};
use url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub dialect: Dialect,
    /// Up to and including the version.
    pub base: Url,
    pub auth: Auth,
    pub encoding: Encoding,
    /// Turns can be chained by id.
    pub chains: bool,
    /// The model that the name in `encoding` turned out to stand for, once that is known.
    pub answers_as: Option<String>,
}

/// Choices that the user made, which discovery leaves alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pins {
    pub auth: Option<Auth>,
    pub spelling: Option<Spelling>,
    pub result_form: Option<ResultForm>,
}

impl Route {
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!(
            "{}/{path}",
            self.base.path().trim_end_matches('/')
        ));
        url
    }

    pub fn model(&self) -> &str {
        &self.encoding.model
    }

    pub fn mode(&self) -> Mode {
        self.encoding.mode
    }

    /// Every mode that the route has. The first is the one that the dialect's clients use unless
    /// told otherwise, and the second is that one streamed.
    pub fn modes(&self) -> Vec<Mode> {
        let states: &[bool] = match self.dialect.capabilities().chaining {
            Some(chaining) if self.chains => &[chaining.is_usual, !chaining.is_usual],
            _ => &[false],
        };
        let mut modes = Vec::new();
        for &chained in states {
            for stream in [false, true] {
                modes.push(Mode { chained, stream });
            }
        }
        modes
    }

    /// A copy with another encoding.
    pub fn changed(&self, change: impl FnOnce(&mut Encoding)) -> Self {
        let mut route = self.clone();
        change(&mut route.encoding);
        route
    }

    pub fn streamed(&self, stream: bool) -> Self {
        self.changed(|encoding| encoding.mode.stream = stream)
    }

    pub fn chained(&self, chained: bool) -> Self {
        self.changed(|encoding| encoding.mode.chained = chained)
    }
}
