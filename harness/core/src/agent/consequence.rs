//! What an action would bring about, told from the element that it meets and never from the model's word.

use serde::Deserialize;

use crate::browser::Element;
use crate::guard::{Action, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Consequence {
    /// Looking, moving about or filling in a field. The only kind that needs no approval.
    Harmless,
    Login,
    Send,
    Submit,
    ChangeData,
    Files,
    /// It cannot be told.
    Unknown,
}

const WORDS: [(Consequence, &str); 5] = [
    (
        Consequence::Login,
        "login logout signin signout signup register",
    ),
    (Consequence::Files, "upload download attach export import"),
    (Consequence::Send, "send reply publish share invite"),
    (
        Consequence::Submit,
        "submit pay buy purchase checkout confirm accept agree",
    ),
    (
        Consequence::ChangeData,
        "save delete remove refund update cancel archive approve reject reset unsubscribe",
    ),
];

impl Consequence {
    pub fn of(action: &Action, element: &Element) -> Self {
        match action {
            Action::Move(_)
            | Action::Scroll { .. }
            | Action::Back
            | Action::Forward
            | Action::Search => Self::Harmless,
            Action::Wait(_) | Action::Look => Self::Harmless,
            Action::Navigate(url) => {
                Self::named_in(&url[url::Position::BeforePath..]).unwrap_or(Self::Harmless)
            }
            Action::Click { .. } | Action::MouseDown(_) | Action::MouseUp(_) => {
                Self::of_click(element)
            }
            Action::Type {
                enter, at, text, ..
            } => match element.kind.as_str() {
                "password" => Self::Login,
                // In a field of one line, a line break is Enter.
                "text" if *enter || text.contains(['\n', '\r']) => Self::of_enter(element),
                "textarea" if *enter => Self::of_enter(element),
                "text" | "textarea" => Self::of_editing(element),
                _ if at.is_some() && !enter => Self::of_click(element),
                _ => Self::Unknown,
            },
            Action::Chord(keys) => Self::of_keys(keys, element),
            // A key that is held changes what the next one does.
            Action::KeyDown(key) if key.modifier_bit() != 0 && key.name != "Shift" => Self::Unknown,
            Action::KeyDown(key) | Action::KeyUp(key) => {
                Self::of_keys(std::slice::from_ref(key), element)
            }
            Action::Drag { .. } | Action::Mobile => Self::Unknown,
        }
    }

    fn named_in(text: &str) -> Option<Self> {
        let text = text
            .to_lowercase()
            .replace("log ", "log")
            .replace("sign ", "sign");
        let words: Vec<&str> = text.split(|letter: char| !letter.is_alphabetic()).collect();
        WORDS
            .iter()
            .find(|(_, known)| known.split(' ').any(|word| words.contains(&word)))
            .map(|(kind, _)| *kind)
    }

    fn of_click(element: &Element) -> Self {
        let named = Self::named_in(&element.label);
        match element.kind.as_str() {
            "file" => Self::Files,
            "text" | "textarea" | "password" => Self::Harmless,
            "submit" => Self::of_sending(element),
            "link" if element.download => Self::Files,
            "link" => {
                let address = url::Url::parse(&element.href)
                    .ok()
                    .filter(|url| url.scheme().starts_with("http") && url.fragment() != Some(""));
                let in_address = address
                    .as_ref()
                    .and_then(|url| Self::named_in(&url[url::Position::BeforePath..]));
                named.or(in_address).unwrap_or(
                    if address.is_none() || element.scripted || element.clicks_watched {
                        Self::Unknown
                    } else {
                        Self::Harmless
                    },
                )
            }
            "choice" | "plain" if !element.watched => Self::Harmless,
            "control" => named.unwrap_or(Self::Unknown),
            _ => Self::Unknown,
        }
    }

    /// A field that listens to itself may save as it is typed in.
    fn of_editing(element: &Element) -> Self {
        if element.scripted {
            Self::Unknown
        } else {
            Self::Harmless
        }
    }

    fn of_sending(element: &Element) -> Self {
        match &element.form {
            None => Self::Unknown,
            Some(form) if form.has_password => Self::Login,
            Some(form) => Self::named_in(&form.button).unwrap_or(match () {
                _ if form.posts => Self::Submit,
                _ if form.scripted
                    || element.scripted
                    || element.clicks_watched
                    || element.keys_watched =>
                {
                    Self::Unknown
                }
                _ => Self::named_in(&form.action).unwrap_or(Self::Harmless),
            }),
        }
    }

    fn of_enter(element: &Element) -> Self {
        match element.kind.as_str() {
            // In a chat box Enter sends, and only a form shows that this is not one.
            "textarea" if element.scripted || element.keys_watched || element.form.is_none() => {
                Self::Unknown
            }
            "textarea" => Self::Harmless,
            "text" | "password" | "choice" => Self::of_sending(element),
            _ => Self::of_click(element),
        }
    }

    fn of_keys(keys: &[Key], element: &Element) -> Self {
        const MOVES: [&str; 10] = [
            "Tab",
            "Escape",
            "Home",
            "End",
            "PageUp",
            "PageDown",
            "ArrowUp",
            "ArrowDown",
            "ArrowLeft",
            "ArrowRight",
        ];
        let Some(key) = keys.iter().find(|key| key.modifier_bit() == 0) else {
            return Self::Harmless;
        };
        let shortcut = keys
            .iter()
            .any(|key| key.modifier_bit() != 0 && key.name != "Shift");
        let editing = ["text", "textarea"].contains(&element.kind.as_str());
        match key.name.as_str() {
            "Tab" | "Escape" if !shortcut => Self::Harmless,
            _ if element.kind == "password" => Self::Login,
            name if shortcut && editing && "acxvz".contains(&name.to_lowercase()) => {
                Self::of_editing(element)
            }
            _ if shortcut => Self::Unknown,
            "Enter" => Self::of_enter(element),
            _ if editing
                && (key.is_character() || ["Backspace", "Delete"].contains(&key.name.as_str())) =>
            {
                Self::of_editing(element)
            }
            " " => Self::of_click(element),
            // Arrows change a list's value, which a script may save at once.
            name if MOVES.contains(&name) && !(element.kind == "choice" && element.watched) => {
                Self::Harmless
            }
            _ => Self::Unknown,
        }
    }
}
