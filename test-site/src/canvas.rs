//! Rectangles and text on a bitmap.

use ab_glyph::{Font, FontRef, ScaleFont, point};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{Rgb, RgbImage};

use crate::marks::{Colour, Rect};

pub struct Canvas {
    image: RgbImage,
    font: Option<FontRef<'static>>,
}

impl Canvas {
    pub fn new(width: u32, height: u32, grey: u8) -> Self {
        let pixels = vec![grey; width as usize * height as usize * 3];
        let image = RgbImage::from_raw(width, height, pixels).unwrap_or_default();
        Self {
            image,
            font: FontRef::try_from_slice(dejavu::sans::regular()).ok(),
        }
    }

    pub fn fill(&mut self, rect: Rect, colour: Colour) {
        let width = self.image.width() as usize;
        let rows = self.image.as_chunks_mut::<3>().0.chunks_exact_mut(width);
        for row in rows.skip(rect.y as usize).take(rect.height as usize) {
            row[(rect.x as usize).min(width)..((rect.x + rect.width) as usize).min(width)]
                .fill(colour);
        }
    }

    pub fn text_width(&self, text: &str, size: f32) -> u32 {
        let Some(font) = self.font.as_ref().map(|font| font.as_scaled(size)) else {
            return 0;
        };
        text.chars()
            .map(|letter| font.h_advance(font.glyph_id(letter)))
            .sum::<f32>() as u32
    }

    /// Draws `text` with its top left corner at `(x, y)`.
    pub fn text(&mut self, (x, y): (u32, u32), size: f32, colour: Colour, text: &str) {
        let Some(font) = self.font.as_ref().map(|font| font.as_scaled(size)) else {
            return;
        };
        let mut pen = point(x as f32, y as f32 + font.ascent());
        for id in text.chars().map(|letter| font.glyph_id(letter)) {
            if let Some(outline) = font.outline_glyph(id.with_scale_and_position(size, pen)) {
                let corner = outline.px_bounds().min;
                outline.draw(|dx, dy, cover| {
                    if let Some(Rgb(pixel)) = self
                        .image
                        .get_pixel_mut_checked(corner.x as u32 + dx, corner.y as u32 + dy)
                    {
                        for (channel, ink) in pixel.iter_mut().zip(colour) {
                            *channel = (f32::from(*channel) * (1.0 - cover)
                                + f32::from(ink) * cover)
                                as u8;
                        }
                    }
                });
            }
            pen.x += font.h_advance(id);
        }
    }

    pub fn centred_text(&mut self, within: Rect, size: f32, colour: Colour, text: &str) {
        let (x, y) = within.centre();
        let corner = (
            x.saturating_sub(self.text_width(text, size) / 2),
            y.saturating_sub(size as u32 / 2),
        );
        self.text(corner, size, colour, text);
    }

    pub fn png(&self) -> Vec<u8> {
        png(&self.image)
    }
}

/// Writing to memory cannot fail, so neither can this.
pub fn png(image: &RgbImage) -> Vec<u8> {
    let mut bytes = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Up);
    let _ = image.write_with_encoder(encoder);
    bytes
}
