//! The endpoint's key.

use secrecy::{ExposeSecret, SecretString};

#[derive(Clone, Debug)]
pub struct Key(SecretString);

/// Reads as the end of a sentence about the key.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum BadKey {
    #[error("is empty")]
    Empty,
    #[error("holds a space or a character that no HTTP header can carry")]
    NotAscii,
}

impl Key {
    /// Takes a key as it comes out of a file or a clipboard, with stray white space.
    pub fn new(text: &str) -> Result<Self, BadKey> {
        let key = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
        if key.is_empty() {
            return Err(BadKey::Empty);
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(BadKey::NotAscii);
        }
        Ok(Self(key.into()))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stray_white_space_is_not_part_of_a_key() {
        assert_eq!(Key::new("\u{feff} abc\r\n").unwrap().expose(), "abc");
        assert!(Key::new("\n").is_err());
        assert!(Key::new("a\nb").is_err());
        assert!(!format!("{:?}", Key::new("hunter22").unwrap()).contains("hunter22"));
    }
}
