//! Plain text, data and pictures of a wanted size.

use loopproof_test_site::scenes;
use loopproof_wire::part::Image;
use serde_json::{Map, Value, json};

const SMALL_WIDTH: u32 = 96;
const SMALL_HEIGHT: u32 = 64;
/// One grey pixel.
const WEBP: &str = "UklGRiIAAABXRUJQVlA4IBYAAAAwAQCdASoBAAEADsD+JaQAA3AAAAAA";

/// No two of its lines are alike, so a loss or a repeat anywhere shows.
pub fn text(bytes: usize) -> String {
    let mut text = String::new();
    let mut line = 0;
    while text.len() < bytes {
        line += 1;
        text.push_str(&format!("Shelf {line} was counted today.\n"));
    }
    text.truncate(bytes);
    text
}

/// About `bytes` of text, with one code in its middle and one at its end.
pub fn text_around(bytes: usize, middle: &str, end: &str) -> String {
    let mut lines: Vec<String> = text(bytes).lines().map(str::to_owned).collect();
    // The last line is cut short, which a reader would take for a loss.
    lines.pop();
    lines.insert(lines.len() / 2, format!("Remember the code {middle}."));
    lines.push(format!("Remember the code {end}."));
    lines.join("\n")
}

pub fn nested_data(depth: usize) -> Value {
    (0..depth).fold(json!("end"), |inner, _| json!({"inner": inner}))
}

pub fn nested_schema(depth: usize) -> Value {
    let wrap = |inner, _| json!({"type": "object", "properties": {"inner": inner}});
    (0..depth).fold(json!({"type": "string"}), wrap)
}

pub fn list(items: usize) -> Value {
    (0..items).map(|item| format!("row {item}")).collect()
}

pub fn object(keys: usize) -> Value {
    let fields = (0..keys).map(|key| (format!("field_{key}"), json!(key + 1)));
    Map::from_iter(fields).into()
}

/// Each number has its own picture.
pub fn small_png(number: usize) -> Vec<u8> {
    scenes::notice(SMALL_WIDTH, SMALL_HEIGHT, &number.to_string(), "")
}

pub fn wide_png(width: usize) -> Vec<u8> {
    let width = width as u32;
    scenes::notice(width, (width * 9).div_ceil(16), "Browser", "Ready.")
}

pub fn webp() -> Image {
    Image::from_base64("image/webp", WEBP)
}
