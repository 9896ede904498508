//! Paints over parts of a screenshot, and compares parts of two.

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ImageFormat, Rgb, RgbImage};
use loopproof_wire::json::decode_base64;
use serde_json::Value;

use super::error::BrowserError;
use crate::guard::Pixel;

/// Letters may reach a little beyond their box.
const MASK_MARGIN: f64 = 2.0;
/// How far around a point the picture gives an action its meaning.
const SURROUNDINGS: [f64; 2] = [60.0, 24.0];

/// A rectangle in the viewport's pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    left: f64,
    top: f64,
    right: f64,
    bottom: f64,
}

pub struct Picture {
    pixels: RgbImage,
    /// Its pixels for each of the viewport's.
    scale: f64,
}

impl Area {
    /// `quad` has the x and y of four corners. `None` if it covers nothing.
    pub fn around(quad: &Value) -> Option<Self> {
        let numbers: Vec<f64> = quad.as_array()?.iter().filter_map(Value::as_f64).collect();
        let corners = numbers.chunks_exact(2).map(|it| Self::at(it[0], it[1]));
        let area = corners.reduce(Self::joined)?;
        (area.left < area.right && area.top < area.bottom).then_some(area)
    }

    fn at(x: f64, y: f64) -> Self {
        Self {
            left: x,
            top: y,
            right: x,
            bottom: y,
        }
    }

    /// The least that covers both.
    pub fn joined(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    fn grown(self, [x, y]: [f64; 2]) -> Self {
        Self {
            left: self.left - x,
            top: self.top - y,
            right: self.right + x,
            bottom: self.bottom + y,
        }
    }
}

impl Picture {
    pub fn decode(png_base64: &str, viewport_width: u32) -> Result<Self, BrowserError> {
        let png = decode_base64(png_base64).ok_or_else(|| unreadable("it is not base64"))?;
        let decoded = image::load_from_memory_with_format(&png, ImageFormat::Png);
        let pixels = decoded.map_err(unreadable)?.into_rgb8();
        Ok(Self {
            scale: f64::from(pixels.width()) / f64::from(viewport_width),
            pixels,
        })
    }

    pub fn encode(&self) -> Result<String, BrowserError> {
        let mut png = Vec::new();
        let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up);
        self.pixels
            .write_with_encoder(encoder)
            .map_err(unreadable)?;
        Ok(base64_simd::STANDARD.encode_to_string(png))
    }

    pub fn black_out(&mut self, area: Area) {
        for (x, y) in self.points_in(area.grown([MASK_MARGIN; 2])) {
            self.pixels.put_pixel(x, y, Rgb([0, 0, 0]));
        }
    }

    pub fn looks_the_same_around(&self, other: &Self, point: Pixel) -> bool {
        let area = Area::at(point.x.into(), point.y.into()).grown(SURROUNDINGS);
        let is_same = |(x, y)| other.pixels.get_pixel_checked(x, y) == Some(&self.pixels[(x, y)]);
        self.points_in(area).all(is_same)
    }

    fn points_in(&self, area: Area) -> impl Iterator<Item = (u32, u32)> + use<> {
        // A negative number becomes 0.
        let start = |edge: f64| (edge * self.scale).floor() as u32;
        let end = |edge: f64, size: u32| ((edge * self.scale).ceil() as u32).min(size);
        let columns = start(area.left)..end(area.right, self.pixels.width());
        let rows = start(area.top)..end(area.bottom, self.pixels.height());
        rows.flat_map(move |y| columns.clone().map(move |x| (x, y)))
    }
}

fn unreadable(why: impl ToString) -> BrowserError {
    BrowserError::Command(format!("cannot read the screenshot: {}", why.to_string()))
}
