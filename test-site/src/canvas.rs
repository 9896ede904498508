//! Draws rectangles and text on a bitmap.

use ab_glyph::{Font, FontRef, OutlinedGlyph, ScaleFont, point};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{Rgb, RgbImage};

use crate::marks::{Colour, Rect};

const CHANNELS: usize = size_of::<Colour>();

pub struct Canvas {
    image: RgbImage,
    font: FontRef<'static>,
}

impl Canvas {
    /// A canvas filled with one shade of `grey`.
    pub fn new(width: u32, height: u32, grey: u8) -> Self {
        let bytes = vec![grey; width as usize * height as usize * CHANNELS];
        let image = RgbImage::from_raw(width, height, bytes).expect("the buffer has this size");
        let font = FontRef::try_from_slice(dejavu::sans::regular());
        Self {
            image,
            font: font.expect("the embedded font is valid"),
        }
    }

    /// Fills as much of `rect` as lies on the canvas.
    pub fn fill(&mut self, rect: Rect, colour: Colour) {
        let width = self.image.width();
        let left = rect.x.min(width) as usize;
        let right = (rect.x + rect.width).min(width) as usize;
        let (pixels, _) = self.image.as_chunks_mut::<CHANNELS>();
        let rows = pixels.chunks_exact_mut(width as usize);
        for row in rows.skip(rect.y as usize).take(rect.height as usize) {
            row[left..right].fill(colour);
        }
    }

    /// Draws `text` with its top left corner at `(x, y)`.
    pub fn text(&mut self, (x, y): (u32, u32), size: f32, colour: Colour, text: &str) {
        let font = self.font.as_scaled(size);
        let mut pen = point(x as f32, y as f32 + font.ascent());
        for letter in text.chars() {
            let id = font.glyph_id(letter);
            // A space has no outline.
            if let Some(glyph) = font.outline_glyph(id.with_scale_and_position(size, pen)) {
                draw_glyph(&mut self.image, &glyph, colour);
            }
            pen.x += font.h_advance(id);
        }
    }

    pub fn centred_text(&mut self, within: Rect, size: f32, colour: Colour, text: &str) {
        let (x, y) = within.centre();
        let left = x.saturating_sub(self.text_width(text, size) / 2);
        let top = y.saturating_sub(size as u32 / 2);
        self.text((left, top), size, colour, text);
    }

    pub fn png(&self) -> Vec<u8> {
        encode_png(&self.image)
    }

    fn text_width(&self, text: &str, size: f32) -> u32 {
        let font = self.font.as_scaled(size);
        let mut width = 0.0;
        for letter in text.chars() {
            width += font.h_advance(font.glyph_id(letter));
        }
        width as u32
    }
}

fn draw_glyph(image: &mut RgbImage, glyph: &OutlinedGlyph, colour: Colour) {
    let corner = glyph.px_bounds().min;
    glyph.draw(|across, down, coverage| {
        let x = corner.x as u32 + across;
        let y = corner.y as u32 + down;
        if let Some(Rgb(pixel)) = image.get_pixel_mut_checked(x, y) {
            blend(pixel, colour, coverage);
        }
    });
}

/// `coverage` runs from 0, which leaves the pixel as it is, to 1.
fn blend(pixel: &mut Colour, ink: Colour, coverage: f32) {
    for (channel, ink) in pixel.iter_mut().zip(ink) {
        let mixed = f32::from(*channel) * (1.0 - coverage) + f32::from(ink) * coverage;
        *channel = mixed as u8;
    }
}

/// The image must not be empty.
pub fn encode_png(image: &RgbImage) -> Vec<u8> {
    let mut bytes = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Up);
    let written = image.write_with_encoder(encoder);
    written.expect("an image with pixels can be encoded in memory");
    bytes
}
