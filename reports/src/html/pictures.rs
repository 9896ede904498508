//! Makes the screenshots small enough for a page that is sent by mail.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::thread;

use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, RgbImage};
use serde::Serialize;

const CHANNELS: usize = 3;
const JPEG_QUALITY: u8 = 60;
/// The most pixels of a small picture. A page's text can still be read at this size.
const MOST_PIXELS: usize = 720 * 450;
const LEAST_PIXELS: usize = 120 * 75;
/// In base64. A first guess, from screenshots of plain pages.
const PIXELS_PER_BYTE: usize = 12;

#[derive(Serialize)]
pub struct Picture {
    /// Of the original.
    size: [u32; 2],
    /// A `data:` URL.
    url: String,
}

/// A file's name, and its content.
pub type File<'a> = (&'a str, Vec<u8>);

/// Each picture that can be read, by its name, in about `room` bytes. Those `in_full` come first,
/// and stay as they are while they take no more than half of it.
pub fn pictures<'a>(
    in_full: Vec<File<'a>>,
    mut others: Vec<File<'a>>,
    room: usize,
) -> BTreeMap<&'a str, Picture> {
    let mut pictures = BTreeMap::new();
    let mut taken = 0;
    for (name, bytes) in in_full {
        match as_it_is(&bytes).filter(|picture| taken + picture.url.len() <= room / 2) {
            Some(picture) => {
                taken += picture.url.len();
                pictures.insert(name, picture);
            }
            None => others.push((name, bytes)),
        }
    }
    let room = room - taken;
    let mut pixels = (room * PIXELS_PER_BYTE / others.len().max(1)).min(MOST_PIXELS);
    loop {
        let small = all_small(&others, pixels.max(LEAST_PIXELS));
        let bytes: usize = small.iter().map(|(_, picture)| picture.url.len()).sum();
        if bytes <= room || pixels <= LEAST_PIXELS {
            pictures.extend(small);
            return pictures;
        }
        pixels = pixels * room / bytes * 2 / 3;
    }
}

fn as_it_is(bytes: &[u8]) -> Option<Picture> {
    let format = image::guess_format(bytes).ok()?;
    let reader = image::ImageReader::with_format(std::io::Cursor::new(bytes), format);
    Some(Picture {
        size: reader.into_dimensions().ok()?.into(),
        url: data_url(format, bytes),
    })
}

fn all_small<'a>(files: &[File<'a>], pixels: usize) -> Vec<(&'a str, Picture)> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let shrink = |share: &[File<'a>]| -> Vec<(&'a str, Picture)> {
        let shrunk = |(name, bytes): &File<'a>| Some((*name, small(bytes, pixels)?));
        share.iter().filter_map(shrunk).collect()
    };
    thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(cores).max(1));
        let workers: Vec<_> = shares.map(|it| scope.spawn(move || shrink(it))).collect();
        // If a decoder panics, the page says of those pictures that it lacks them.
        workers
            .into_iter()
            .flat_map(|it| it.join())
            .flatten()
            .collect()
    })
}

fn small(bytes: &[u8], most_pixels: usize) -> Option<Picture> {
    let original = image::load_from_memory(bytes).ok()?.into_rgb8();
    let (width, height) = original.dimensions();
    let ratio = f64::from(width) * f64::from(height) / most_pixels as f64;
    let divisor = (ratio.sqrt().ceil() as u32).clamp(1, width.min(height).max(1));
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY);
    encoder.encode_image(&shrunk(&original, divisor)).ok()?;
    Some(Picture {
        size: [width, height],
        url: data_url(ImageFormat::Jpeg, &jpeg),
    })
}

/// Each pixel is the mean of a square. The library's own scaling takes several times as long.
fn shrunk(original: &RgbImage, divisor: u32) -> RgbImage {
    let side = divisor as usize;
    let mut small = RgbImage::new(original.width() / divisor, original.height() / divisor);
    let row_bytes = original.width() as usize * CHANNELS;
    let small_row_bytes = small.width() as usize * CHANNELS;
    let bands = original.chunks_exact(row_bytes * side);
    for (band, small_row) in bands.zip(small.chunks_exact_mut(small_row_bytes)) {
        let mut sums = vec![0_u32; row_bytes];
        for row in band.chunks_exact(row_bytes) {
            for (sum, byte) in sums.iter_mut().zip(row) {
                *sum += u32::from(*byte);
            }
        }
        let squares = sums.chunks_exact(side * CHANNELS);
        for (square, pixel) in squares.zip(small_row.chunks_exact_mut(CHANNELS)) {
            for (channel, byte) in pixel.iter_mut().enumerate() {
                let sum: u32 = square[channel..].iter().step_by(CHANNELS).sum();
                *byte = (sum / (divisor * divisor)) as u8;
            }
        }
    }
    small
}

fn data_url(format: ImageFormat, bytes: &[u8]) -> String {
    let base64 = base64_simd::STANDARD.encode_to_string(bytes);
    format!("data:{};base64,{base64}", format.to_mime_type())
}
