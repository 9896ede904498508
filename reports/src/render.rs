//! What all renderers share: their error, and a copy of the record that is safe to show.

use crate::record::{Run, Target};
use crate::text::{printable, rewrite_strings};

/// A record could not be turned into text.
#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("the record does not fit into JSON: {0}")]
    Json(serde_json::Error),
    #[error("the HTML template failed: {0}")]
    Html(minijinja::Error),
    #[error("the record does not fit into JUnit XML: {0}")]
    Junit(quick_junit::SerializeError),
    #[error("the baseline does not fit into TOML: {0}")]
    Toml(toml::ser::Error),
}

/// A copy of `run` in which all text is [`printable`].
///
/// It goes through JSON so that no field, present or future, can be forgotten.
pub(crate) fn all_printable(run: &Run) -> Result<Run, RenderError> {
    let mut value = serde_json::to_value(run).map_err(RenderError::Json)?;
    rewrite_strings(&mut value, &printable);
    let mut copy: Run = serde_json::from_value(value).map_err(RenderError::Json)?;
    // Bodies are laid out in lines first, and made printable then.
    let originals = run.targets.iter().flat_map(Target::checks);
    let copies = copy.targets.iter_mut().flat_map(Target::checks_mut);
    for (original, check) in originals.zip(copies) {
        if let (Some(original), Some(exchange)) = (&original.exchange, &mut check.exchange) {
            exchange.request = original.request.clone();
            exchange.response = original.response.clone();
            for (original, arrival) in original.upstream.iter().zip(&mut exchange.upstream) {
                arrival.request = original.request.clone();
                arrival.response = original.response.clone();
            }
        }
    }
    Ok(copy)
}
