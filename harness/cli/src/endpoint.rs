//! From what the user wrote about an endpoint to one that can be called.

use loopproof_core::address::Address;
use loopproof_core::client::Endpoint;
use loopproof_core::route::Pins;
use loopproof_core::secret::{Key, Redactor};
use loopproof_mock_server::DEFAULT_KEY;

use crate::args::EndpointArgs;
use crate::output::tell;

pub const KEY_VARIABLE: &str = "LOOPPROOF_API_KEY";

/// Errors quote the name only if it cannot be a key that was pasted in its place.
pub fn check_variable_name(name: &str) -> Result<(), &'static str> {
    let is_name = name.starts_with(|letter: char| !letter.is_ascii_digit())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let could_be_key = name.len() > 24
        && name.contains(|letter: char| letter.is_ascii_lowercase())
        && name.contains(|letter: char| letter.is_ascii_digit());
    (is_name && !could_be_key).then_some(()).ok_or(
        "give the name of an environment variable, such as RELAY_KEY, and never the key itself",
    )
}

fn secret_from(variable: &str) -> Result<String, String> {
    check_variable_name(variable)?;
    std::env::var(variable)
        .map_err(|_| format!("the variable {variable} is not set; it must hold the endpoint's key"))
}

fn header(text: &str) -> Result<(String, String), String> {
    let (name, value) = text
        .split_once(':')
        .ok_or("a header is written 'NAME: VALUE'")?;
    Ok((name.trim().into(), value.trim().into()))
}

impl EndpointArgs {
    /// With `keyless`, as for a dry run, a missing key is no error.
    pub fn resolve(
        &self,
        url: &str,
        keyless: bool,
        redactor: &Redactor,
    ) -> Result<Endpoint, String> {
        let address = Address::parse(url)?;
        address.key.iter().for_each(|key| redactor.add(key));
        let model = self
            .model
            .clone()
            .or(address.model.clone())
            .filter(|model| !model.trim().is_empty())
            .ok_or("name the model with --model")?;
        let variable = self.key_env.as_deref().unwrap_or(KEY_VARIABLE);
        let key = match (
            address.key.clone().filter(|_| self.key_env.is_none()),
            secret_from(variable),
        ) {
            (Some(key), _) | (None, Ok(key)) => key,
            (None, Err(_)) if keyless => DEFAULT_KEY.into(),
            // The mock takes any key, so a gateway that only passes it on needs none from the user.
            (None, Err(_)) if self.upstream.is_some() && self.key_env.is_none() => {
                tell(&format!(
                    "{KEY_VARIABLE} is not set, so a made-up key is sent."
                ));
                DEFAULT_KEY.into()
            }
            (None, Err(why)) => return Err(why),
        };
        let key = Key::new(&key).map_err(|why| format!("the key in {variable} {why}"))?;
        let mut headers: Vec<(String, String)> = self
            .headers
            .iter()
            .map(|text| header(text))
            .collect::<Result<_, _>>()?;
        for (name, variable) in self
            .secret_headers
            .iter()
            .map(|text| header(text))
            .collect::<Result<Vec<_>, _>>()?
        {
            let value = secret_from(&variable)
                .or_else(|why| if keyless { Ok(String::new()) } else { Err(why) })?;
            redactor.add(&value);
            headers.push((name, value.trim().into()));
        }
        let extra_body = self
            .extra_body
            .as_deref()
            .map(serde_json::from_str)
            .transpose();
        Ok(Endpoint {
            key_env: variable.into(),
            headers,
            extra_body: extra_body
                .map_err(|error| {
                    format!(
                        "--extra-body must be a JSON object (column {})",
                        error.column()
                    )
                })?
                .unwrap_or_default(),
            pins: Pins {
                auth: self.auth,
                spelling: self.tool_spelling,
                result_form: self.result_form,
            },
            allow_http: self.allow_http,
            ..Endpoint::new(address, &model, key)
        })
    }
}
