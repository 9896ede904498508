//! What a tab reports about its page, and the fingerprints that show whether the page has changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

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
    /// The errors in the console since the last snapshot.
    pub console_errors: Vec<String>,
}

impl Snapshot {
    /// Covers the picture and the layout.
    pub fn fingerprint(&self) -> u64 {
        fingerprint((&self.png_base64, self.layout))
    }
}

/// What an action would meet.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inspection {
    pub element: Element,
    /// The label of what is innermost, inside any frame or closed shadow root.
    pub inner_label: String,
    pub is_password: bool,
    /// A mask covers some of it.
    pub is_masked: bool,
    /// Nothing but the picture shows what is there, as on a canvas.
    pub is_only_drawn: bool,
    /// The target, what it would send and the text beside it.
    meaning: String,
    /// The same, at that place in the latest screenshot. `None` if the page could not say.
    meaning_shown: Option<String>,
}

impl Inspection {
    /// Whether the action would still do what it would have done in the latest screenshot.
    pub fn is_as_shown(&self) -> bool {
        self.meaning_shown.as_ref() == Some(&self.meaning)
    }

    pub fn fingerprint(&self) -> u64 {
        fingerprint((&self.meaning, &self.element))
    }

    /// The label that a person would name: for Enter in a field, that of the form's button.
    pub fn label_for(&self, action: &Action) -> &str {
        let is_click = matches!(action, Action::Click { .. });
        let types_in_field = self.element.kind == "text" && !is_click;
        match &self.element.form {
            Some(form) if types_in_field && !form.button.is_empty() => &form.button,
            _ if self.element.label.is_empty() => &self.inner_label,
            _ => &self.element.label,
        }
    }
}

/// An element that a person could see.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Shown {
    /// Or its value, if it is a field.
    pub text: String,
    /// The same without what is private, for reports.
    pub public_text: String,
    /// It is or holds a field that was changed since the page was loaded.
    pub is_edited: bool,
    pub(super) is_masked: bool,
}

pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
