//! Everything that the user says about an endpoint.

use std::time::Duration;

use loopproof_wire::conversation::Conversation;
use loopproof_wire::dialect::{Auth, Dialect, Encoding, Mode, WireRequest};
use loopproof_wire::json::Object;
use loopproof_wire::services::Service;
use serde_json::Value;
use url::Url;

use crate::address::Address;
use crate::pacer::Pace;
use crate::route::{Pins, Route};
use crate::secret::{Key, Redactor};
use crate::trust::Trust;

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub address: Address,
    pub model: String,
    pub key: Key,
    /// The user gave no key, so `key` is one of ours.
    pub key_is_made_up: bool,
    /// The variable that holds the key, for the commands in reports.
    pub key_env: String,
    pub headers: Vec<(String, String)>,
    /// Added to the body of each request.
    pub extra_body: Object,
    pub pins: Pins,
    pub deadline: Duration,
    pub allow_http: bool,
    pub pace: Pace,
    pub trust: Trust,
}

impl Endpoint {
    pub const USUAL_DEADLINE: Duration = Duration::from_secs(90);

    pub fn new(address: Address, model: &str, key: Key) -> Self {
        Self {
            address,
            model: model.into(),
            key,
            key_is_made_up: false,
            key_env: "LOOPPROOF_API_KEY".into(),
            headers: Vec::new(),
            extra_body: Object::new(),
            pins: Pins::default(),
            deadline: Self::USUAL_DEADLINE,
            allow_http: false,
            pace: Pace::default(),
            trust: Trust::default(),
        }
    }

    /// The routes on which `dialect` may be found, most likely first.
    pub fn routes(&self, dialect: Dialect) -> Vec<Route> {
        let bases = self.address.bases(dialect);
        bases
            .into_iter()
            .map(|base| self.route(dialect, base))
            .collect()
    }

    pub fn first_route(&self, dialect: Dialect) -> Route {
        let first_base = self.address.bases(dialect).into_iter().next();
        self.route(dialect, first_base.unwrap_or(self.address.url().clone()))
    }

    /// The request as it is sent, with the user's extra fields.
    pub(crate) fn encode(&self, route: &Route, conversation: &Conversation) -> WireRequest {
        let mut request = route.dialect.encode(conversation, &route.encoding);
        if let Value::Object(fields) = &mut request.body {
            add_missing(fields, &self.extra_body);
        }
        request
    }

    /// How the vendor's SDK would send the key to this endpoint.
    pub fn sdk_auth(&self, dialect: Dialect) -> Auth {
        if Service::at(self.address.url()).is_some_and(|service| service.uses_oauth) {
            Auth::Bearer
        } else {
            dialect.capabilities().sdk_auth
        }
    }

    /// The route that the vendor's SDK would take, but for what the user pinned.
    fn route(&self, dialect: Dialect, base: Url) -> Route {
        let chaining = dialect.capabilities().chaining;
        let encoding = Encoding {
            model: self.model_in(dialect),
            mode: Mode {
                chained: chaining.is_some_and(|chaining| chaining.is_usual),
                stream: false,
            },
            spelling: self.pins.spelling.unwrap_or_default(),
            result_form: self.pins.result_form.unwrap_or_default(),
            ..Encoding::default()
        };
        Route {
            dialect,
            base,
            auth: self.pins.auth.unwrap_or(self.sdk_auth(dialect)),
            encoding,
            chains: chaining.is_some(),
            answers_as: None,
        }
    }

    /// A hosted service may want a prefix in the OpenAI-style dialects, and none in Google's own.
    pub(crate) fn model_in(&self, dialect: Dialect) -> String {
        let model = self.model.trim().trim_start_matches("models/");
        let Some(service) = Service::at(self.address.url()) else {
            return model.into();
        };
        let prefix = &service.model_prefix;
        if dialect.capabilities().has_standard_tool {
            model.strip_prefix(prefix).unwrap_or(model).into()
        } else if model.contains('/') {
            model.into()
        } else {
            format!("{prefix}{model}")
        }
    }

    /// Tells `redactor` of every credential in here.
    pub fn register_secrets(&self, redactor: &Redactor) {
        if self.key_is_made_up {
            redactor.add(self.key.expose());
        } else {
            redactor.add_from_variable("key", self.key.expose(), &self.key_env);
        }
        redactor.add_from_url(self.address.url());
        if let Some(key) = &self.address.key {
            redactor.add(key);
        }
        for (name, value) in &self.extra_body {
            redactor.add_from_json(name, value);
        }
        for (name, value) in &self.headers {
            redactor.add_from_value(name, value);
        }
    }
}

/// A probe's own fields win, and objects are merged, so an extra `generationConfig` erases nothing.
fn add_missing(into: &mut Object, extra: &Object) {
    for (key, value) in extra {
        match (into.get_mut(key), value) {
            (Some(Value::Object(ours)), Value::Object(theirs)) => add_missing(ours, theirs),
            (Some(_), _) => {}
            (None, _) => {
                into.insert(key.clone(), value.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosted_service_gets_the_model_with_its_prefix_once() {
        for (host, given, sent) in [
            ("openrouter.ai", "gemini-9", "google/gemini-9"),
            ("openrouter.ai", "google/gemini-9", "google/gemini-9"),
            ("ai-gateway.vercel.sh", "gemini-9", "google/gemini-9"),
            ("relay.test", "models/gemini-9", "gemini-9"),
        ] {
            let address = Address::parse(host).unwrap();
            let endpoint = Endpoint::new(address, given, Key::new("unused").unwrap());
            assert_eq!(endpoint.model_in(Dialect::OpenaiChat), sent);
        }
    }
}
