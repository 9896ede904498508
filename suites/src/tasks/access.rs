//! What a task needs from outside its file to get into a site: its address, secrets and cookies.

use std::path::PathBuf;

use loopproof_client::secret::Redactor;
use loopproof_core::browser::{Secret, StoredState};
use url::Url;

use super::file::Task;

pub const SITE_VARIABLE: &str = "LOOPPROOF_SITE_URL";
/// Shorter ones cannot be told from ordinary text, and so cannot be kept out of it.
const SHORTEST_SECRET: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Access {
    /// What `{site}` stands for.
    pub site: Option<Url>,
    pub secrets: Vec<Secret>,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("`start` begins with {{site}}, so give the site's URL with --site or {SITE_VARIABLE}")]
    NoSite,
    #[error("the secret {0} is not set in the environment")]
    NoSecret(String),
    #[error(
        "the secret {0} is under {SHORTEST_SECRET} characters, too short to keep out of reports"
    )]
    ShortSecret(String),
    #[error("cannot read {}: {why}", path.display())]
    StoredState { path: PathBuf, why: String },
}

impl Task {
    /// Looks up all that the file names, and tells `redactor` of the secrets among it.
    pub fn gain_access(
        &mut self,
        site: Option<&Url>,
        redactor: &Redactor,
    ) -> Result<(), AccessError> {
        if self.starts_at_given_site() {
            let site = site.ok_or(AccessError::NoSite)?;
            self.access.site = Some(site.clone());
        }
        for name in &self.secrets {
            let secret = secret_in(name)?;
            redactor.add_private(&secret.value);
            self.access.secrets.push(secret);
        }
        // A setup may be what writes the file.
        if self.setup.is_empty() {
            self.stored_state()?;
        }
        Ok(())
    }

    pub(super) fn stored_state(&self) -> Result<StoredState, AccessError> {
        let Some(file) = &self.storage_state else {
            return Ok(StoredState::default());
        };
        let path = self.folder.join(file);
        let failed = |why: String| AccessError::StoredState {
            path: path.clone(),
            why,
        };
        let text = std::fs::read_to_string(&path).map_err(|error| failed(error.to_string()))?;
        // The parser's own message may quote a cookie.
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            let place = format!("line {}, column {}", error.line(), error.column());
            failed(format!("at {place}, it is not Playwright's stored state"))
        })
    }
}

fn secret_in(variable: &str) -> Result<Secret, AccessError> {
    let Ok(value) = std::env::var(variable) else {
        return Err(AccessError::NoSecret(variable.into()));
    };
    // A line end, left by the file that the value came from, would press Enter.
    let value = value.trim_end_matches(['\r', '\n']);
    match value.chars().count() {
        0 => Err(AccessError::NoSecret(variable.into())),
        1..SHORTEST_SECRET => Err(AccessError::ShortSecret(variable.into())),
        _ => Ok(Secret {
            placeholder: format!("{{{variable}}}"),
            value: value.into(),
        }),
    }
}
