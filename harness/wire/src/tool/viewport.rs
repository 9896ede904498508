//! The screen on which actions land, and the way to it from a grid of 1000 by 1000.

use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::json;

/// Our own limit.
pub const LONGEST_SIDE: u32 = 16_384;
const GRID_SIZE: u32 = 1000;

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

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum BadViewport {
    #[error("a viewport is written WIDTHxHEIGHT, such as 1440x900")]
    Form,
    #[error("each side of a viewport is 1 to {LONGEST_SIDE} pixels")]
    Size,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum OffGrid {
    #[error("a coordinate is missing")]
    Missing,
    #[error("{0} is not a whole number from 0 to 999")]
    Value(String),
}

impl Viewport {
    pub fn new(width: u32, height: u32) -> Result<Self, BadViewport> {
        let sides = 1..=LONGEST_SIDE;
        if !sides.contains(&width) || !sides.contains(&height) {
            return Err(BadViewport::Size);
        }
        Ok(Self { width, height })
    }

    pub fn size(self) -> [u32; 2] {
        [self.width, self.height]
    }

    /// The pixel for a point on the grid.
    pub fn pixel(self, x: &Value, y: &Value) -> Result<Pixel, OffGrid> {
        Ok(self.scale(on_grid(x)?, on_grid(y)?))
    }

    pub(super) fn scale(self, x: u32, y: u32) -> Pixel {
        Pixel {
            x: x * self.width / GRID_SIZE,
            y: y * self.height / GRID_SIZE,
        }
    }
}

/// 1000 is refused, not clamped: a sender of it is not on the grid, so its other values are
/// wrong too.
pub(super) fn on_grid(value: &Value) -> Result<u32, OffGrid> {
    match json::whole(value) {
        Some(number) if number < GRID_SIZE.into() => Ok(number as u32),
        _ if value.is_null() => Err(OffGrid::Missing),
        _ => Err(OffGrid::Value(value.to_string())),
    }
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
    type Err = BadViewport;

    fn from_str(text: &str) -> Result<Self, BadViewport> {
        let (width, height) = text.split_once(['x', 'X', '×']).ok_or(BadViewport::Form)?;
        let width = width.trim().parse().map_err(|_| BadViewport::Form)?;
        let height = height.trim().parse().map_err(|_| BadViewport::Form)?;
        Self::new(width, height)
    }
}

impl TryFrom<String> for Viewport {
    type Error = BadViewport;

    fn try_from(text: String) -> Result<Self, BadViewport> {
        text.parse()
    }
}

impl std::fmt::Display for Viewport {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}x{}", self.width, self.height)
    }
}
