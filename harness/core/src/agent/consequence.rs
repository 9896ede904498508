//! Names the kind of an action, by which a task's rules answer for it.
//!
//! It is told from the element that the action meets, never from what the model says about it.
//! Whether an approval is needed at all depends on what the page sends.

use serde::Deserialize;
use url::{Position, Url};

use crate::browser::{Channel, Element, Request};
use crate::guard::{Action, Key};

/// The kinds of effect that an approver is told about, and that a task's rules name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Consequence {
    /// Looking, moving about or filling in a field. Only the model asks about such an action.
    Harmless,
    Login,
    Send,
    Submit,
    ChangeData,
    Files,
    /// The element does not show what would happen.
    Unknown,
}

/// Words in a label or an address that name a consequence. The first row with a match counts.
const KEYWORDS: [(Consequence, &[&str]); 5] = [
    (
        Consequence::Login,
        &["login", "logout", "signin", "signout", "signup", "register"],
    ),
    (
        Consequence::Files,
        &["upload", "download", "attach", "export", "import"],
    ),
    (
        Consequence::Send,
        &["send", "reply", "publish", "share", "invite"],
    ),
    (
        Consequence::Submit,
        &[
            "submit", "pay", "buy", "purchase", "checkout", "confirm", "accept", "agree",
        ],
    ),
    (
        Consequence::ChangeData,
        &[
            "save",
            "delete",
            "remove",
            "refund",
            "update",
            "cancel",
            "archive",
            "approve",
            "reject",
            "reset",
            "unsubscribe",
        ],
    ),
];

/// Keys that move the caret, the selection or the page.
const MOVEMENT_KEYS: [&str; 8] = [
    "Home",
    "End",
    "PageUp",
    "PageDown",
    "ArrowUp",
    "ArrowDown",
    "ArrowLeft",
    "ArrowRight",
];

/// The letters of the shortcuts for select all, copy, cut, paste and undo.
const EDITING_SHORTCUTS: [&str; 5] = ["a", "c", "x", "v", "z"];

impl Consequence {
    /// For a request that is held although its element, which has `label`, looked harmless.
    pub fn of_request(request: &Request, label: &str) -> Self {
        let named = named_in(label).or_else(|| named_in_url(&request.url));
        named.unwrap_or(match request.channel {
            _ if request.only_reads() || request.method == "DELETE" => Self::ChangeData,
            Channel::Document => Self::Submit,
            _ => Self::Unknown,
        })
    }

    /// `element` is the one under the action's point or, if it has none, the one with the focus.
    pub fn of(action: &Action, element: &Element) -> Self {
        match action {
            Action::Move(_)
            | Action::Scroll { .. }
            | Action::Back
            | Action::Forward
            | Action::Search
            | Action::Wait(_)
            | Action::Look => Self::Harmless,
            Action::Navigate(url) => named_in_url(url).unwrap_or(Self::Harmless),
            Action::Click { .. } | Action::MouseDown(_) | Action::MouseUp(_) => of_click(element),
            Action::Type {
                at, text, enter, ..
            } => match element.kind.as_str() {
                "password" => Self::Login,
                // In a field of one line, a line break is Enter.
                "text" if *enter || text.contains(['\n', '\r']) => of_enter(element),
                "textarea" if *enter => of_enter(element),
                "text" | "textarea" => of_editing(element),
                _ if at.is_some() && !enter => of_click(element),
                _ => Self::Unknown,
            },
            Action::Chord(keys) => of_keys(keys, element),
            // A modifier that is held changes what the next key does.
            Action::KeyDown(key) if makes_shortcut(key) => Self::Unknown,
            Action::KeyDown(key) | Action::KeyUp(key) => {
                of_keys(std::slice::from_ref(key), element)
            }
            Action::Drag { .. } | Action::Mobile => Self::Unknown,
        }
    }
}

/// The consequence that one of the [`KEYWORDS`] in `text` names.
fn named_in(text: &str) -> Option<Consequence> {
    // "Log in" and "sign out" become one word each.
    let text = text
        .to_lowercase()
        .replace("log ", "log")
        .replace("sign ", "sign");
    let words: Vec<&str> = text.split(|letter: char| !letter.is_alphabetic()).collect();
    for (consequence, keywords) in KEYWORDS {
        if keywords.iter().any(|keyword| words.contains(keyword)) {
            return Some(consequence);
        }
    }
    None
}

/// The host is left out: `pay.example.com` says nothing about one of its pages.
fn named_in_url(url: &Url) -> Option<Consequence> {
    named_in(&url[Position::BeforePath..])
}

fn of_click(element: &Element) -> Consequence {
    match element.kind.as_str() {
        "file" => Consequence::Files,
        "text" | "textarea" | "password" => Consequence::Harmless,
        "submit" => of_sending_form(element),
        "link" => of_following_link(element),
        "choice" | "plain" if !element.watched => Consequence::Harmless,
        "control" => named_in(&element.label).unwrap_or(Consequence::Unknown),
        _ => Consequence::Unknown,
    }
}

fn of_following_link(link: &Element) -> Consequence {
    if link.download {
        return Consequence::Files;
    }
    if let Some(consequence) = named_in(&link.label) {
        return consequence;
    }
    let Some(destination) = page_behind(link) else {
        return Consequence::Unknown;
    };
    if let Some(consequence) = named_in_url(&destination) {
        return consequence;
    }
    if link.scripted || link.clicks_watched {
        return Consequence::Unknown;
    }
    Consequence::Harmless
}

/// The web page that a link leads to. A link to `#`, `javascript:` or `mailto:` has none.
fn page_behind(link: &Element) -> Option<Url> {
    let url = Url::parse(&link.href).ok()?;
    let is_page = url.scheme().starts_with("http") && url.fragment() != Some("");
    is_page.then_some(url)
}

/// A field with a listener of its own may save as it is typed in.
fn of_editing(field: &Element) -> Consequence {
    if field.scripted {
        Consequence::Unknown
    } else {
        Consequence::Harmless
    }
}

fn of_sending_form(element: &Element) -> Consequence {
    let Some(form) = &element.form else {
        return Consequence::Unknown;
    };
    if form.has_password {
        return Consequence::Login;
    }
    if let Some(consequence) = named_in(&form.button) {
        return consequence;
    }
    if form.posts {
        return Consequence::Submit;
    }
    if form.scripted || element.scripted || element.clicks_watched || element.keys_watched {
        return Consequence::Unknown;
    }
    named_in(&form.action).unwrap_or(Consequence::Harmless)
}

fn of_enter(element: &Element) -> Consequence {
    // In a chat box Enter sends. Only a text area in a form, with no listener, is surely not one.
    let may_be_chat_box = element.scripted || element.keys_watched || element.form.is_none();
    match element.kind.as_str() {
        "textarea" if may_be_chat_box => Consequence::Unknown,
        "textarea" => Consequence::Harmless,
        "text" | "password" | "choice" => of_sending_form(element),
        _ => of_click(element),
    }
}

fn of_keys(keys: &[Key], element: &Element) -> Consequence {
    let Some(key) = keys.iter().find(|key| !is_modifier(key)) else {
        return Consequence::Harmless;
    };
    if keys.iter().any(makes_shortcut) {
        of_shortcut(key, element)
    } else {
        of_plain_key(key, element)
    }
}

fn of_shortcut(key: &Key, element: &Element) -> Consequence {
    if element.kind == "password" {
        return Consequence::Login;
    }
    let edits = EDITING_SHORTCUTS.contains(&key.name.to_lowercase().as_str());
    if edits && takes_text(element) {
        return of_editing(element);
    }
    Consequence::Unknown
}

fn of_plain_key(key: &Key, element: &Element) -> Consequence {
    let name = key.name.as_str();
    let edits = key.is_character() || matches!(name, "Backspace" | "Delete");
    match name {
        "Tab" | "Escape" => Consequence::Harmless,
        _ if element.kind == "password" => Consequence::Login,
        "Enter" => of_enter(element),
        _ if edits && takes_text(element) => of_editing(element),
        " " => of_click(element),
        // Arrows change a list's value, which a script may save at once.
        _ if element.kind == "choice" && element.watched => Consequence::Unknown,
        _ if MOVEMENT_KEYS.contains(&name) => Consequence::Harmless,
        _ => Consequence::Unknown,
    }
}

fn takes_text(element: &Element) -> bool {
    matches!(element.kind.as_str(), "text" | "textarea")
}

fn is_modifier(key: &Key) -> bool {
    key.modifier_bit() != 0
}

/// Shift only changes which character is typed.
fn makes_shortcut(key: &Key) -> bool {
    is_modifier(key) && key.name != "Shift"
}
