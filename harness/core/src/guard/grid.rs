//! From the model's 0-999 grid to pixels.

use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

/// Our own limit.
pub const LONGEST_SIDE: u32 = 16_384;

/// The space in which input is dispatched: CSS pixels, whatever the screenshot's resolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Viewport {
    width: u32,
    height: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pixel {
    pub x: u32,
    pub y: u32,
}

impl Viewport {
    pub fn new(width: u32, height: u32) -> Result<Self, String> {
        let fits = [width, height]
            .iter()
            .all(|side| (1..=LONGEST_SIDE).contains(side));
        fits.then_some(Self { width, height }).ok_or(format!(
            "each side of a viewport is 1 to {LONGEST_SIDE} pixels"
        ))
    }

    pub fn size(self) -> [u32; 2] {
        [self.width, self.height]
    }

    pub fn pixel(self, x: &Value, y: &Value) -> Result<Pixel, String> {
        Ok(Pixel {
            x: on_grid(x)? * self.width / 1000,
            y: on_grid(y)? * self.height / 1000,
        })
    }
}

/// 1000 is refused, not clamped: it shows that the sender is not on the grid, so its other values are wrong too.
pub(super) fn on_grid(value: &Value) -> Result<u32, String> {
    let number = crate::json::whole(value).filter(|number| *number <= 999);
    number
        .map(|number| number as u32)
        .ok_or_else(|| match value {
            Value::Null => "a coordinate is missing".into(),
            other => format!("{other} is not a whole number from 0 to 999"),
        })
}

impl Default for Viewport {
    /// The size that Google's guide uses.
    fn default() -> Self {
        Self {
            width: 1440,
            height: 900,
        }
    }
}

impl FromStr for Viewport {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sides = text
            .split_once(['x', 'X', '×'])
            .map(|(width, height)| (width.trim().parse(), height.trim().parse()));
        match sides {
            Some((Ok(width), Ok(height))) => Self::new(width, height),
            _ => Err("a viewport is written WIDTHxHEIGHT, such as 1440x900".into()),
        }
    }
}

impl TryFrom<String> for Viewport {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::fmt::Display for Viewport {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}x{}", self.width, self.height)
    }
}
