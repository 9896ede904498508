//! The place of a value in a body.

/// A path such as `contents[2].parts[0].text`, with the keys spelled as the body spells them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JsonPath(String);

impl JsonPath {
    /// For a place that is better told in words, such as "finish reason".
    pub fn named(place: &str) -> Self {
        Self(place.to_owned())
    }

    pub fn key(&self, key: &str) -> Self {
        if self.0.is_empty() {
            return Self::named(key);
        }
        Self(format!("{}.{key}", self.0))
    }

    pub fn index(&self, index: usize) -> Self {
        Self(format!("{}[{index}]", self.0))
    }

    pub fn last_key(&self) -> &str {
        match self.0.rsplit_once('.') {
            Some((_, last)) => last,
            None => &self.0,
        }
    }
}

impl std::fmt::Display for JsonPath {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}
