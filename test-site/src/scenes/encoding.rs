//! The same picture in another size or format.

use fastrand::Rng;
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;

use crate::canvas::encode_png;

const JPEG_QUALITY: u8 = 85;
/// The size of `IEND`, which must stay the last chunk of a PNG.
const END_CHUNK_BYTES: usize = 12;
/// The case of its letters marks it as a private chunk that a reader may skip.
const PADDING_CHUNK_TYPE: &[u8] = b"paDd";

/// The same PNG with `extra` random bytes in a chunk that readers skip, so they cost no tokens.
pub fn padded(png: &[u8], extra: usize, rng: &mut Rng) -> Vec<u8> {
    let mut type_and_data = vec![0; PADDING_CHUNK_TYPE.len() + extra];
    rng.fill(&mut type_and_data);
    type_and_data[..PADDING_CHUNK_TYPE.len()].copy_from_slice(PADDING_CHUNK_TYPE);
    let length = (extra as u32).to_be_bytes();
    let checksum = crc32fast::hash(&type_and_data).to_be_bytes();

    let (picture, end_chunk) = png.split_at(png.len().saturating_sub(END_CHUNK_BYTES));
    [picture, &length, &type_and_data, &checksum, end_chunk].concat()
}

/// `None` if `encoded` is not a picture, or is one that JPEG cannot hold.
pub fn as_jpeg(encoded: &[u8]) -> Option<Vec<u8>> {
    let image = image::load_from_memory(encoded).ok()?.into_rgb8();
    let mut bytes = Vec::new();
    let encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
    image.write_with_encoder(encoder).ok()?;
    Some(bytes)
}

/// The picture at `1/divisor` of its width and height, as a PNG.
///
/// `None` if `encoded` is not a picture, or `divisor` is 0.
pub fn shrunken(encoded: &[u8], divisor: u32) -> Option<Vec<u8>> {
    let image = image::load_from_memory(encoded).ok()?;
    let width = image.width().checked_div(divisor)?.max(1);
    let height = image.height().checked_div(divisor)?.max(1);
    let smaller = image.resize_exact(width, height, FilterType::Triangle);
    Some(encode_png(&smaller.into_rgb8()))
}
