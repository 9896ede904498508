//! What the page says about the element that an action would meet. `page/elements.js` fills these in.

use serde::Deserialize;

/// The element under the point, or holding the focus.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Element {
    /// One of:
    ///
    /// - `text`, `textarea`, `password` or `file`: a field. Editable content is a `textarea`.
    /// - `choice`: a list, checkbox, radio button, slider, colour picker or `<summary>`.
    /// - `submit`: a button that sends a form.
    /// - `link`: an `<a>` with an address.
    /// - `control`: any other button, or an element with a control's role.
    /// - `opaque`: a frame, canvas or custom element, whose inside cannot be seen.
    /// - `plain`: anything else.
    pub kind: String,
    pub label: String,
    pub href: String,
    /// It has a `download` attribute.
    pub download: bool,
    /// It has a listener of its own for the mouse, the keyboard or a change of its value.
    pub scripted: bool,
    /// It or one of its ancestors has such a listener.
    pub watched: bool,
    /// It or one of its ancestors listens for clicks.
    pub clicks_watched: bool,
    /// It or one of its ancestors listens for keys.
    pub keys_watched: bool,
    pub form: Option<Form>,
}

/// The form that an element belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Form {
    /// Its method is POST.
    pub posts: bool,
    /// The address that it is sent to, as written in the page.
    pub action: String,
    pub has_password: bool,
    /// It has a `submit` listener, which may do anything in place of sending it.
    pub scripted: bool,
    /// The label of the button that would send it.
    pub button: String,
}
