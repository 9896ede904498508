//! What a tab reports about its page, and the fingerprints that show whether the page has changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::element::Element;
use crate::guard::Action;

/// The page once it has settled.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub png_base64: Arc<str>,
    pub url: String,
    /// A fingerprint of the URL and of every control's place, label and value.
    pub layout: u64,
    /// What was refused or dismissed since the last snapshot.
    pub problems: Vec<String>,
}

impl Snapshot {
    /// Covers the picture and the layout.
    pub fn fingerprint(&self) -> u64 {
        fingerprint((&self.png_base64, self.layout))
    }
}

/// What an action would meet.
#[derive(Clone, Debug, Hash)]
pub struct Inspection {
    pub element: Element,
    /// Equal to [`Snapshot::layout`] if the layout has not changed in between.
    pub layout: u64,
    /// A fingerprint of the page's text.
    pub(super) text: u64,
}

impl Inspection {
    /// Covers both the DOM and the picture.
    ///
    /// A changed `href` shows only in the DOM, and a redrawn canvas only in the picture.
    pub fn fingerprint(&self, picture: &Snapshot) -> u64 {
        fingerprint((self, picture.fingerprint()))
    }

    /// The label that a person would name: for Enter in a field, that of the form's button.
    pub fn label_for(&self, action: &Action) -> &str {
        let is_click = matches!(action, Action::Click { .. });
        let types_in_field = self.element.kind == "text" && !is_click;
        match &self.element.form {
            Some(form) if types_in_field && !form.button.is_empty() => &form.button,
            _ => &self.element.label,
        }
    }
}

pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
