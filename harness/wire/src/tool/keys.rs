//! Key names. Google does not specify them, so DOM, X11 and everyday names all count, in any case.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// As in `KeyboardEvent.key`.
    pub name: String,
    pub virtual_code: u32,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0:?} is not a key")]
pub struct NotAKey(String);

/// The DOM name, the Windows virtual key code, and other names in lower case.
const NAMED: [(&str, u32, &[&str]); 22] = [
    ("Backspace", 8, &[]),
    ("Tab", 9, &[]),
    ("Enter", 13, &["return", "kpenter"]),
    (
        "Shift",
        16,
        &["shiftl", "shiftr", "shiftleft", "shiftright"],
    ),
    ("Control", 17, CONTROL_NAMES),
    (
        "Alt",
        18,
        &["option", "altl", "altr", "altleft", "altright"],
    ),
    ("CapsLock", 20, &[]),
    ("Escape", 27, &["esc"]),
    (" ", 32, &["space", "spacebar"]),
    ("PageUp", 33, &["prior", "pgup"]),
    ("PageDown", 34, &["next", "pgdn"]),
    ("End", 35, &[]),
    ("Home", 36, &[]),
    ("ArrowLeft", 37, &["left"]),
    ("ArrowUp", 38, &["up"]),
    ("ArrowRight", 39, &["right"]),
    ("ArrowDown", 40, &["down"]),
    ("Insert", 45, &[]),
    ("Delete", 46, &["del"]),
    ("Meta", 91, META_NAMES),
    ("+", 187, &["plus", "add"]),
    ("-", 189, &["minus", "subtract"]),
];
const CONTROL_NAMES: &[&str] = &[
    "ctrl",
    "controll",
    "controlr",
    "controlleft",
    "controlright",
    "controlormeta",
];
const META_NAMES: &[&str] = &[
    "cmd", "command", "super", "superl", "win", "metal", "metaleft",
];

/// The keys of a US keyboard that are no letters: the DOM code, the virtual key code, and the
/// characters without Shift and with it.
const SYMBOLS: [(&str, u32, [char; 2]); 21] = [
    ("Digit0", 48, ['0', ')']),
    ("Digit1", 49, ['1', '!']),
    ("Digit2", 50, ['2', '@']),
    ("Digit3", 51, ['3', '#']),
    ("Digit4", 52, ['4', '$']),
    ("Digit5", 53, ['5', '%']),
    ("Digit6", 54, ['6', '^']),
    ("Digit7", 55, ['7', '&']),
    ("Digit8", 56, ['8', '*']),
    ("Digit9", 57, ['9', '(']),
    ("Semicolon", 186, [';', ':']),
    ("Equal", 187, ['=', '+']),
    ("Comma", 188, [',', '<']),
    ("Minus", 189, ['-', '_']),
    ("Period", 190, ['.', '>']),
    ("Slash", 191, ['/', '?']),
    ("Backquote", 192, ['`', '~']),
    ("BracketLeft", 219, ['[', '{']),
    ("Backslash", 220, ['\\', '|']),
    ("BracketRight", 221, [']', '}']),
    ("Quote", 222, ['\'', '"']),
];

/// In the order of their bits in DevTools' `modifiers`.
const MODIFIERS: [&str; 4] = ["Alt", "Control", "Meta", "Shift"];
const CODE_OF_F1: u32 = 112;

impl Key {
    pub fn parse(given: &str) -> Result<Self, NotAKey> {
        Self::named(given)
            .or_else(|| Self::function_key(given))
            .or_else(|| Self::character(given))
            .ok_or_else(|| NotAKey(given.to_owned()))
    }

    /// `Control+A`, or a single key.
    pub fn chord(text: &str) -> Result<Vec<Self>, NotAKey> {
        if text.chars().count() == 1 {
            return Ok(vec![Self::parse(text)?]);
        }
        let names: Vec<&str> = match text.strip_suffix("++") {
            Some(modifiers) => modifiers.split('+').chain(["+"]).collect(),
            None => text.split('+').map(str::trim).collect(),
        };
        names.into_iter().map(Self::parse).collect()
    }

    /// The key's bit in DevTools' `modifiers`, or 0.
    pub fn modifier_bit(&self) -> u32 {
        match MODIFIERS.iter().position(|name| *name == self.name) {
            Some(position) => 1 << position,
            None => 0,
        }
    }

    pub fn is_character(&self) -> bool {
        self.name.chars().count() == 1
    }

    /// As in `KeyboardEvent.code`. It is empty for a character that a US keyboard lacks.
    pub fn code(&self) -> String {
        match (self.name.parse::<char>(), symbol(&self.name)) {
            (_, Some((code, ..))) => code.into(),
            (Ok(' '), _) => "Space".into(),
            (Ok(letter), _) if letter.is_ascii() => format!("Key{}", letter.to_ascii_uppercase()),
            (Ok(_), _) => String::new(),
            (Err(_), _) if self.modifier_bit() != 0 => format!("{}Left", self.name),
            (Err(_), _) => self.name.clone(),
        }
    }

    /// The character that the key gives with Shift.
    pub fn shifted(&self) -> String {
        match symbol(&self.name) {
            Some((_, _, [_, shifted])) => shifted.into(),
            None => self.name.to_uppercase(),
        }
    }

    fn named(given: &str) -> Option<Self> {
        let plain = plain_name(given);
        for (name, virtual_code, other_names) in NAMED {
            let is_it = name == given
                || name.eq_ignore_ascii_case(&plain)
                || other_names.contains(&plain.as_str());
            if is_it {
                return Some(Self {
                    name: name.to_owned(),
                    virtual_code,
                });
            }
        }
        None
    }

    fn function_key(given: &str) -> Option<Self> {
        let number: u32 = plain_name(given).strip_prefix('f')?.parse().ok()?;
        (1..=12).contains(&number).then(|| Self {
            name: format!("F{number}"),
            virtual_code: CODE_OF_F1 + number - 1,
        })
    }

    fn character(given: &str) -> Option<Self> {
        let letter: char = given.parse().ok()?;
        if letter.is_control() {
            return None;
        }
        let virtual_code = match symbol(given) {
            Some((_, virtual_code, _)) => virtual_code,
            None if letter.is_ascii() => letter.to_ascii_uppercase().into(),
            None => 0,
        };
        Some(Self {
            name: given.to_owned(),
            virtual_code,
        })
    }
}

fn symbol(name: &str) -> Option<(&'static str, u32, [char; 2])> {
    let character: char = name.parse().ok()?;
    SYMBOLS
        .into_iter()
        .find(|(_, _, both)| both.contains(&character))
}

/// `Page_Down` and `page down` are both `pagedown`.
fn plain_name(given: &str) -> String {
    given.to_lowercase().replace(['_', ' '], "")
}
