//! What the page says about the element that an action would meet.

use serde::Deserialize;

/// The element under the point, or holding the focus.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Element {
    /// `text`, `textarea`, `password`, `file`, `choice`, `submit`, `link`, `control`, `opaque` or `plain`.
    pub kind: String,
    pub label: String,
    pub href: String,
    pub download: bool,
    /// It listens for input of any kind itself.
    pub scripted: bool,
    /// It, or anything around it, does.
    pub watched: bool,
    /// The same, for clicks alone and for keys alone.
    pub clicks_watched: bool,
    pub keys_watched: bool,
    pub form: Option<Form>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Form {
    pub posts: bool,
    pub action: String,
    pub has_password: bool,
    /// It has a handler that may do anything in place of a GET.
    pub scripted: bool,
    /// The label of the button that would send it.
    pub button: String,
}
