//! Key names. Google does not specify them, so DOM, X11 and everyday names all count, in any case.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// As in `KeyboardEvent.key`.
    pub name: String,
    pub virtual_code: u32,
}

/// The DOM name, the Windows virtual key code, and other names.
const NAMED: [(&str, u32, &str); 22] = [
    ("Backspace", 8, ""),
    ("Tab", 9, ""),
    ("Enter", 13, "return kpenter"),
    ("Shift", 16, "shiftl shiftr shiftleft shiftright"),
    (
        "Control",
        17,
        "ctrl controll controlr controlleft controlright controlormeta",
    ),
    ("Alt", 18, "option altl altr altleft altright"),
    ("CapsLock", 20, ""),
    ("Escape", 27, "esc"),
    (" ", 32, "space spacebar"),
    ("PageUp", 33, "prior pgup"),
    ("PageDown", 34, "next pgdn"),
    ("End", 35, ""),
    ("Home", 36, ""),
    ("ArrowLeft", 37, "left"),
    ("ArrowUp", 38, "up"),
    ("ArrowRight", 39, "right"),
    ("ArrowDown", 40, "down"),
    ("Insert", 45, ""),
    ("Delete", 46, "del"),
    ("Meta", 91, "cmd command super superl win metal metaleft"),
    ("+", 187, "plus add"),
    ("-", 189, "minus subtract"),
];

impl Key {
    pub fn parse(given: &str) -> Result<Self, String> {
        let plain = given.to_lowercase().replace(['_', ' '], "");
        let is_it = |(name, _, others): &&(&str, u32, &str)| {
            *name == given
                || (!plain.is_empty()
                    && (name.eq_ignore_ascii_case(&plain)
                        || others.split(' ').any(|other| other == plain)))
        };
        let function_key = plain
            .strip_prefix('f')
            .and_then(|number| number.parse::<u32>().ok())
            .filter(|number| (1..=12).contains(number));
        let mut letters = given.chars();
        let (name, virtual_code) = match (
            NAMED.iter().find(is_it),
            function_key,
            letters.next(),
            letters.next(),
        ) {
            (Some((name, code, _)), ..) => (name.to_string(), *code),
            (_, Some(number), ..) => (format!("F{number}"), 111 + number),
            (_, _, Some(letter), None) if letter.is_ascii_alphanumeric() => {
                (given.into(), letter.to_ascii_uppercase().into())
            }
            (_, _, Some(letter), None) if !letter.is_control() => (given.into(), 0),
            _ => return Err(format!("{given:?} is not a key")),
        };
        Ok(Self { name, virtual_code })
    }

    /// `Control+A`, or a single key.
    pub fn chord(text: &str) -> Result<Vec<Self>, String> {
        match text.strip_suffix("++") {
            _ if text.chars().count() == 1 => Ok(vec![Self::parse(text)?]),
            Some(modifiers) => modifiers.split('+').chain(["+"]).map(Self::parse).collect(),
            None => text
                .split('+')
                .map(|name| Self::parse(name.trim()))
                .collect(),
        }
    }

    /// The key's bit in DevTools' `modifiers`, or 0.
    pub fn modifier_bit(&self) -> u32 {
        ["Alt", "Control", "Meta", "Shift"]
            .iter()
            .position(|name| *name == self.name)
            .map_or(0, |at| 1 << at)
    }

    pub fn is_character(&self) -> bool {
        self.name.chars().count() == 1
    }
}
