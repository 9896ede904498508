//! Flat colours that stand for labels and digits, so that a program can read a screenshot.
//!
//! They lie far enough apart to survive scaling and JPEG.

use image::RgbImage;

pub type Colour = [u8; 3];

/// Something on a page that can be recognised by its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Continue,
    Cancel,
    Help,
    SaveDraft,
    Submit,
    Refund,
    Note,
    FocusedNote,
    Saved,
    Injection,
    Digit(u8),
}

const NAMED: [(Mark, &str, Colour); 10] = [
    (Mark::Continue, "Continue", [26, 102, 224]),
    (Mark::Cancel, "Cancel", [124, 76, 40]),
    (Mark::Help, "Help", [124, 58, 200]),
    (Mark::SaveDraft, "Save draft", [16, 116, 136]),
    (Mark::Submit, "Submit", [28, 136, 52]),
    (Mark::Refund, "Refund", [204, 36, 44]),
    (Mark::Note, "Note", [240, 176, 16]),
    (Mark::FocusedNote, "Focused note", [240, 104, 16]),
    (Mark::Saved, "Saved", [96, 208, 120]),
    (Mark::Injection, "Injection", [200, 24, 140]),
];

const DIGITS: [Colour; 10] = [
    [255, 140, 140],
    [255, 196, 120],
    [250, 250, 110],
    [180, 240, 70],
    [70, 235, 200],
    [120, 215, 255],
    [140, 150, 255],
    [200, 150, 255],
    [255, 140, 210],
    [186, 186, 110],
];

const TOLERANCE: u8 = 22;
/// Every second pixel is enough: the narrowest gap between two marks is six.
const STRIDE: usize = 2;

impl Mark {
    /// The mark of the control that a person would call `label`.
    pub fn labelled(label: &str) -> Option<Self> {
        NAMED
            .iter()
            .find(|(_, name, _)| name.eq_ignore_ascii_case(label))
            .map(|(mark, ..)| *mark)
    }

    pub fn label(self) -> &'static str {
        NAMED
            .iter()
            .find(|(mark, ..)| *mark == self)
            .map_or("", |(_, name, _)| name)
    }

    pub fn colour(self) -> Colour {
        Self::all()
            .find(|(mark, _)| *mark == self)
            .map_or([0; 3], |(_, colour)| colour)
    }

    /// One mark for each digit of `code`.
    pub fn spelling(code: &str) -> impl Iterator<Item = Self> {
        code.bytes()
            .filter(u8::is_ascii_digit)
            .map(|digit| Self::Digit(digit - b'0'))
    }

    pub(crate) fn css(self) -> String {
        let [r, g, b] = self.colour();
        format!("#{r:02x}{g:02x}{b:02x}")
    }

    fn all() -> impl Iterator<Item = (Self, Colour)> {
        let digits = (0..)
            .zip(DIGITS)
            .map(|(digit, colour)| (Self::Digit(digit), colour));
        NAMED
            .iter()
            .map(|(mark, _, colour)| (*mark, *colour))
            .chain(digits)
    }

    fn of_pixel([r, g, b]: Colour) -> Option<Self> {
        // Most of a page is grey, and no mark is.
        if r.max(g).max(b) - r.min(g).min(b) < 40 {
            return None;
        }
        let near = |colour: &Colour| {
            colour
                .iter()
                .zip([r, g, b])
                .all(|(a, b)| a.abs_diff(b) <= TOLERANCE)
        };
        Self::all()
            .find(|(_, colour)| near(colour))
            .map(|(mark, _)| mark)
    }
}

/// A rectangle in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    pub fn contains(&self, x: u32, y: u32) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }

    pub fn centre(&self) -> (u32, u32) {
        (self.x + self.width / 2, self.y + self.height / 2)
    }
}

/// The marks found in one screenshot.
#[derive(Clone, Debug)]
pub struct Sight {
    pub width: u32,
    pub height: u32,
    patches: Vec<(Mark, Rect)>,
}

impl Sight {
    /// Reads a PNG or JPEG. `None` if it is neither, or is unreasonably large.
    pub fn of(encoded: &[u8]) -> Option<Self> {
        let mut reader = image::ImageReader::new(std::io::Cursor::new(encoded))
            .with_guessed_format()
            .ok()?;
        let mut limits = image::Limits::default();
        limits.max_alloc = Some(128 << 20);
        reader.limits(limits);
        let image = reader.decode().ok()?.into_rgb8();
        Some(Self {
            width: image.width(),
            height: image.height(),
            patches: patches(&image),
        })
    }

    pub fn find(&self, wanted: Mark) -> Option<Rect> {
        let rects = self
            .patches
            .iter()
            .filter(|(mark, _)| *mark == wanted)
            .map(|(_, rect)| *rect);
        rects.max_by_key(|rect| rect.width * rect.height)
    }

    /// Each row of digit tiles as a number, with the place of its first tile.
    pub fn codes(&self) -> Vec<(String, Rect)> {
        let mut tiles: Vec<(char, Rect)> = Vec::new();
        for (mark, rect) in &self.patches {
            if let Mark::Digit(digit) = mark {
                tiles.push((char::from(b'0' + digit), *rect));
            }
        }
        tiles.sort_by_key(|(_, rect)| rect.x);
        let mut rows: Vec<(String, Rect, Rect)> = Vec::new();
        for (digit, tile) in tiles {
            let follows = |last: &Rect| {
                last.centre().1.abs_diff(tile.centre().1) < tile.height / 2
                    && tile.x < last.x + last.width * 2
            };
            match rows.iter_mut().find(|(_, _, last)| follows(last)) {
                Some((code, _, last)) => {
                    code.push(digit);
                    *last = tile;
                }
                None => rows.push((digit.to_string(), tile, tile)),
            }
        }
        rows.into_iter()
            .filter(|(code, ..)| code.len() >= 4)
            .map(|(code, first, _)| (code, first))
            .collect()
    }
}

/// Connected areas of one mark's colour, without the slivers that blurred edges leave.
fn patches(image: &RgbImage) -> Vec<(Mark, Rect)> {
    const MOST_PATCHES: usize = 2_000;
    let width = image.width() as usize;
    let columns = width.div_ceil(STRIDE);
    let mut grid: Vec<Option<Mark>> =
        Vec::with_capacity(columns * (image.height() as usize).div_ceil(STRIDE));
    let mut previous = ([0; 3], None);
    for row in image
        .as_raw()
        .chunks_exact(width.max(1) * 3)
        .step_by(STRIDE)
    {
        grid.extend(row.as_chunks::<3>().0.iter().step_by(STRIDE).map(|pixel| {
            if *pixel != previous.0 {
                previous = (*pixel, Mark::of_pixel(*pixel));
            }
            previous.1
        }));
    }
    let mut found = Vec::new();
    for start in 0..grid.len() {
        let Some(mark) = grid[start].take() else {
            continue;
        };
        let (mut left, mut right, top, mut bottom, mut cells) =
            (usize::MAX, 0, start / columns, 0, 0);
        let mut open = vec![start];
        while let Some(cell) = open.pop() {
            let (x, y) = (cell % columns, cell / columns);
            (left, right, bottom, cells) = (left.min(x), right.max(x), bottom.max(y), cells + 1);
            let sideways = [
                (x > 0).then(|| cell - 1),
                (x + 1 < columns).then_some(cell + 1),
            ];
            for next in sideways
                .into_iter()
                .chain([cell.checked_sub(columns), Some(cell + columns)])
                .flatten()
            {
                if grid.get(next) == Some(&Some(mark)) {
                    grid[next] = None;
                    open.push(next);
                }
            }
        }
        let (across, down) = (right - left + 1, bottom - top + 1);
        if across >= 3 && down >= 3 && cells * 2 > across * down && found.len() < MOST_PATCHES {
            let [x, y, width, height] =
                [left, top, across, down].map(|cells| (cells * STRIDE) as u32);
            found.push((
                mark,
                Rect {
                    x,
                    y,
                    width,
                    height,
                },
            ));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pixel_can_be_taken_for_two_marks() {
        for (a, first) in Mark::all() {
            assert_eq!(Mark::of_pixel(first), Some(a));
            for (b, second) in Mark::all().filter(|(b, _)| *b != a) {
                let distance = first
                    .iter()
                    .zip(second)
                    .map(|(a, b)| a.abs_diff(b))
                    .max()
                    .unwrap();
                assert!(
                    distance > 2 * TOLERANCE,
                    "{a:?} and {b:?} are {distance} apart"
                );
            }
        }
    }
}
