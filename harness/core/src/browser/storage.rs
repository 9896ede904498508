//! Starts a context signed in, from the cookies and local storage that Playwright saves.

use std::fmt;

use serde::Deserialize;
use serde_json::{Value, json};
use url::{Origin, Url};

use super::channel::BROWSER;
use super::error::BrowserError;
use super::handle::ContextRef;

/// We answer this path ourselves, on any origin, with an empty page.
pub const BLANK_PATH: &str = "/__loopproof/blank";
/// Shorter values are settings such as a language, and no credentials.
const SHORTEST_CREDENTIAL: usize = 12;

/// The content of a file that Playwright's `storageState` wrote.
#[derive(Clone, Default, Deserialize)]
pub struct StoredState {
    cookies: Vec<Cookie>,
    #[serde(default)]
    origins: Vec<OriginState>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cookie {
    name: String,
    value: String,
    domain: Option<String>,
    path: Option<String>,
    url: Option<String>,
    /// In seconds since 1970, or -1 for one that ends with the browser.
    expires: Option<f64>,
    #[serde(default)]
    http_only: bool,
    #[serde(default)]
    secure: bool,
    same_site: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OriginState {
    origin: Url,
    #[serde(default)]
    local_storage: Vec<Item>,
}

#[derive(Clone, Deserialize)]
struct Item {
    name: String,
    value: String,
}

impl StoredState {
    pub(super) fn credentials(&self) -> impl Iterator<Item = &str> {
        let cookies = self.cookies.iter().map(|cookie| cookie.value.as_str());
        let items = self.origins.iter().flat_map(|it| &it.local_storage);
        let values = cookies.chain(items.map(|item| item.value.as_str()));
        values.filter(|value| value.len() >= SHORTEST_CREDENTIAL)
    }

    /// Leaves the context's page on an empty document.
    pub(super) async fn restore(
        &self,
        context: &ContextRef,
        allowed: &[Origin],
    ) -> Result<(), BrowserError> {
        if !self.cookies.is_empty() {
            let cookies: Vec<Value> = self.cookies.iter().map(Cookie::for_devtools).collect();
            let params = json!({"browserContextId": context.id(), "cookies": cookies});
            context
                .channel()
                .call(BROWSER, "Storage.setCookies", params)
                .await?;
        }
        for state in &self.origins {
            if state.local_storage.is_empty() || !allowed.contains(&state.origin.origin()) {
                continue;
            }
            // Only a document of the origin can write its storage.
            let mut blank = state.origin.clone();
            blank.set_path(BLANK_PATH);
            context.call("Page.navigate", json!({"url": blank})).await?;
            let items: Vec<_> = state
                .local_storage
                .iter()
                .map(|it| [&it.name, &it.value])
                .collect();
            let script = format!(
                "for (const item of {}) localStorage.setItem(...item)",
                json!(items)
            );
            let reply = context
                .call("Runtime.evaluate", json!({"expression": script}))
                .await?;
            if reply.get("exceptionDetails").is_some() {
                let why = format!("cannot restore the local storage of {}", state.origin);
                return Err(BrowserError::Command(why));
            }
        }
        Ok(())
    }
}

impl Cookie {
    fn for_devtools(&self) -> Value {
        let mut cookie = json!({
            "name": self.name,
            "value": self.value,
            "domain": self.domain,
            "path": self.path,
            "url": self.url,
            "expires": self.expires.filter(|time| *time >= 0.0),
            "httpOnly": self.http_only,
            "secure": self.secure,
            "sameSite": self.same_site,
        });
        if let Value::Object(fields) = &mut cookie {
            fields.retain(|_, value| !value.is_null());
        }
        cookie
    }
}

impl fmt::Debug for StoredState {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("StoredState").finish_non_exhaustive()
    }
}
