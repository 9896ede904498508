//! A requirement with a public id.

use loopproof_reports::{Layer, Owner};

/// An id such as `protocol/safety/ack-reaches-model`. Baselines hold it, so it never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckId(&'static str);

/// The words that explain a check.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub id: CheckId,
    pub grade: Grade,
    /// One sentence.
    pub requirement: &'static str,
    /// What the user suffers when it fails.
    pub impact: &'static str,
    /// What to do about it.
    pub advice: &'static str,
}

/// How well a requirement is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    /// Recorded traffic, or an error quoted in a public report.
    Traffic,
    /// The vendor's documentation.
    Doc,
    /// An official SDK.
    Sdk,
    /// A first-hand account without a recording.
    Account,
    /// A requirement of this project's own.
    Ours,
}

/// What the verdict on a check depends on, besides its samples.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub id: CheckId,
    /// Who can fix it, unless a sample names someone else.
    pub owner: Owner,
    /// A check that something is refused shows nothing if everything is. It passes only if this
    /// other check, in which the same thing is accepted, has held.
    pub control: Option<CheckId>,
    /// It is judged even in a dialect that does not offer the tool.
    pub even_if_not_offered: bool,
    /// A loop's safety or sight depends on it, so a report says how well it was sampled.
    pub is_vital: bool,
}

impl CheckId {
    /// In a constant, an id that does not begin with a layer does not compile.
    pub const fn new(id: &'static str) -> Self {
        assert!(
            layer_of(id).is_some(),
            "a check's id begins with entry/, protocol/ or loop/"
        );
        Self(id)
    }

    /// For a check that comes from a file. Its id then lives as long as the program.
    pub fn in_layer(layer: Layer, rest: &str) -> Self {
        Self(format!("{layer}/{rest}").leak())
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    pub fn layer(self) -> Layer {
        layer_of(self.0).expect("both constructors see to the layer")
    }
}

const fn layer_of(id: &str) -> Option<Layer> {
    // Strings cannot be compared in a constant, but bytes can be matched.
    match id.as_bytes() {
        [b'e', b'n', b't', b'r', b'y', b'/', ..] => Some(Layer::Entry),
        [b'p', b'r', b'o', b't', b'o', b'c', b'o', b'l', b'/', ..] => Some(Layer::Protocol),
        [b'l', b'o', b'o', b'p', b'/', ..] => Some(Layer::Loop),
        _ => None,
    }
}

impl std::fmt::Display for CheckId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(self.0)
    }
}

impl Rule {
    pub fn new(id: CheckId) -> Self {
        Self {
            id,
            owner: Owner::Operator,
            control: None,
            even_if_not_offered: false,
            is_vital: false,
        }
    }
}
