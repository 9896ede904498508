//! Reads the marks and codes in a screenshot.

use std::io::Cursor;

use image::{ImageReader, ImageResult, Limits, RgbImage};

use super::mark::Mark;
use super::patches::{self, Patch};
use super::rect::Rect;

const MAX_DECODED_BYTES: u64 = 128 << 20;
/// A shorter row of tiles is taken for chance.
const MIN_CODE_DIGITS: usize = 4;

/// The marks found in one screenshot.
#[derive(Clone, Debug)]
pub struct Sight {
    pub width: u32,
    pub height: u32,
    patches: Vec<Patch>,
}

impl Sight {
    /// Reads a PNG or JPEG. `None` if it is neither, or is unreasonably large.
    pub fn of(encoded: &[u8]) -> Option<Self> {
        let image = decode(encoded).ok()?;
        Some(Self {
            width: image.width(),
            height: image.height(),
            patches: patches::find_all(&image),
        })
    }

    /// The largest area that has the mark's colour.
    pub fn find(&self, wanted: Mark) -> Option<Rect> {
        let matching = self.patches.iter().filter(|patch| patch.mark == wanted);
        let largest = matching.max_by_key(|patch| patch.rect.width * patch.rect.height)?;
        Some(largest.rect)
    }

    /// Each row of digit tiles as a number, with the place of its first tile.
    pub fn codes(&self) -> Vec<(String, Rect)> {
        let mut rows: Vec<Row> = Vec::new();
        for (digit, tile) in self.tiles_from_left() {
            if let Some(row) = rows.iter_mut().find(|row| row.continues_with(tile)) {
                row.digits.push(digit);
                row.last_tile = tile;
            } else {
                rows.push(Row {
                    digits: digit.to_string(),
                    first_tile: tile,
                    last_tile: tile,
                });
            }
        }
        rows.retain(|row| row.digits.len() >= MIN_CODE_DIGITS);
        rows.into_iter()
            .map(|row| (row.digits, row.first_tile))
            .collect()
    }

    fn tiles_from_left(&self) -> Vec<(char, Rect)> {
        let mut tiles = Vec::new();
        for patch in &self.patches {
            if let Mark::Digit(digit) = patch.mark {
                tiles.push((char::from(b'0' + digit), patch.rect));
            }
        }
        tiles.sort_by_key(|(_, tile)| tile.x);
        tiles
    }
}

fn decode(encoded: &[u8]) -> ImageResult<RgbImage> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::new(Cursor::new(encoded)).with_guessed_format()?;
    reader.limits(limits);
    Ok(reader.decode()?.into_rgb8())
}

/// Digit tiles that stand side by side.
struct Row {
    digits: String,
    first_tile: Rect,
    last_tile: Rect,
}

impl Row {
    fn continues_with(&self, tile: Rect) -> bool {
        let last = self.last_tile;
        let (_, last_middle) = last.centre();
        let (_, middle) = tile.centre();
        let is_level = last_middle.abs_diff(middle) < tile.height / 2;
        let is_next = tile.x < last.x + last.width * 2;
        is_level && is_next
    }
}
