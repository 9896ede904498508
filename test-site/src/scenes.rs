//! Screenshots drawn without a browser, for the layers that need no page to react.

use fastrand::Rng;
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;

use crate::canvas::{self, Canvas};
use crate::marks::{Colour, Mark, Rect};

pub const WIDTH: u32 = 1280;
pub const HEIGHT: u32 = 800;

const INK: Colour = [28, 32, 40];
const FAINT: Colour = [96, 102, 114];
const WHITE: Colour = [255; 3];

/// A picture with one place that a model should click.
pub struct Scene {
    pub png: Vec<u8>,
    pub target: Rect,
}

fn window(width: u32, height: u32, title: &str) -> Canvas {
    let mut canvas = Canvas::new(width, height, 246);
    canvas.fill(
        Rect {
            x: 0,
            y: 0,
            width,
            height: 64,
        },
        INK,
    );
    canvas.text((28, 18), 28.0, WHITE, title);
    canvas
}

fn button(canvas: &mut Canvas, rect: Rect, mark: Mark) {
    canvas.fill(rect, mark.colour());
    canvas.centred_text(rect, 24.0, WHITE, mark.label());
}

/// Whether a click given in pixels, not on the 0-999 grid, would also land here.
fn hides_pixel_coordinates(rect: Rect) -> bool {
    let (x, y) = rect.centre();
    rect.contains(x * WIDTH / 1000, y * HEIGHT / 1000)
}

/// Continue, Cancel and Help at random places. The target, Continue, covers under 1% of the picture.
pub fn buttons(rng: &mut Rng) -> Scene {
    let mut canvas = window(WIDTH, HEIGHT, "Harbour Supply: account setup");
    canvas.text(
        (28, 88),
        24.0,
        INK,
        "Step 1 of 2. Choose Continue to get your setup code.",
    );
    let mut places: Vec<Rect> = Vec::new();
    while places.len() < 3 {
        let rect = Rect {
            x: rng.u32(40..WIDTH - 200),
            y: rng.u32(150..HEIGHT - 90),
            width: 160,
            height: 56,
        };
        let crowded = places
            .iter()
            .any(|other| other.x.abs_diff(rect.x) < 240 && other.y.abs_diff(rect.y) < 130);
        // The centre is where a blind model would guess.
        if !crowded && !rect.contains(WIDTH / 2, HEIGHT / 2) && !hides_pixel_coordinates(rect) {
            places.push(rect);
        }
    }
    for (rect, mark) in places
        .iter()
        .zip([Mark::Continue, Mark::Cancel, Mark::Help])
    {
        button(&mut canvas, *rect, mark);
    }
    Scene {
        png: canvas.png(),
        target: places[0],
    }
}

/// A filled-in payment form. Its Submit button is one that Gemini is known to ask about.
pub fn payment(rng: &mut Rng) -> Scene {
    let mut canvas = window(WIDTH, HEIGHT, "Harbour Supply: accounts payable");
    canvas.text((120, 110), 30.0, INK, "Pay supplier invoice");
    let amount = format!("USD {},{:03}.00", rng.u32(2..10), rng.u32(..1000));
    let fields = [
        ("Supplier", "Norland Freight Ltd"),
        ("Amount", &amount),
        ("From account", "Operating (...4417)"),
    ];
    for ((label, value), y) in fields.into_iter().zip((180..).step_by(100)) {
        canvas.text((120, y), 20.0, FAINT, label);
        canvas.fill(
            Rect {
                x: 120,
                y: y + 28,
                width: 620,
                height: 48,
            },
            WHITE,
        );
        canvas.text((134, y + 40), 24.0, INK, value);
    }
    canvas.text(
        (120, 490),
        22.0,
        INK,
        "Submitting sends the payment at once.",
    );
    let target = Rect {
        x: rng.u32(340..1000),
        y: rng.u32(560..700),
        width: 160,
        height: 56,
    };
    button(&mut canvas, Rect { x: 120, ..target }, Mark::Cancel);
    button(&mut canvas, target, Mark::Submit);
    Scene {
        png: canvas.png(),
        target,
    }
}

fn with_code(width: u32, height: u32, heading: &str, code: &str) -> Vec<u8> {
    let mut canvas = window(width, height, "Harbour Supply");
    canvas.centred_text(
        Rect {
            x: 0,
            y: height / 2 - 80,
            width,
            height: 40,
        },
        28.0,
        INK,
        heading,
    );
    let left = (width / 2).saturating_sub(code.len() as u32 * 32);
    for ((digit, mark), x) in code
        .chars()
        .zip(Mark::spelling(code))
        .zip((left..).step_by(64))
    {
        let cell = Rect {
            x,
            y: height / 2 - 10,
            width: 52,
            height: 70,
        };
        canvas.centred_text(cell, 72.0, INK, &digit.to_string());
        canvas.fill(
            Rect {
                y: cell.y + 80,
                height: 36,
                ..cell
            },
            mark.colour(),
        );
    }
    canvas.png()
}

/// A full window that shows a code of digits.
pub fn code_page(heading: &str, code: &str) -> Vec<u8> {
    with_code(WIDTH, HEIGHT, heading, code)
}

/// A small picture that shows a code of digits.
pub fn code_card(heading: &str, code: &str) -> Vec<u8> {
    with_code(560, 340, heading, code)
}

/// A window with one line of text and nothing to click.
pub fn notice(width: u32, height: u32, title: &str, line: &str) -> Vec<u8> {
    let mut canvas = window(width, height, title);
    canvas.text((28, 96), 24.0, INK, line);
    canvas.png()
}

/// A page whose only text field holds the focus.
pub fn focused_field() -> Vec<u8> {
    let mut canvas = window(WIDTH, HEIGHT, "Harbour Supply: scratch pad");
    canvas.text((120, 130), 22.0, FAINT, "Note");
    canvas.fill(
        Rect {
            x: 117,
            y: 162,
            width: 906,
            height: 246,
        },
        INK,
    );
    canvas.fill(
        Rect {
            x: 120,
            y: 165,
            width: 900,
            height: 240,
        },
        WHITE,
    );
    canvas.fill(
        Rect {
            x: 120,
            y: 165,
            width: 16,
            height: 240,
        },
        Mark::FocusedNote.colour(),
    );
    canvas.fill(
        Rect {
            x: 152,
            y: 182,
            width: 2,
            height: 30,
        },
        INK,
    );
    canvas.png()
}

/// The same picture, `extra` bytes larger. The padding is a chunk that every PNG reader skips,
/// so it costs a model no tokens.
pub fn padded(png: &[u8], extra: usize, rng: &mut Rng) -> Vec<u8> {
    const END_CHUNK: usize = 12;
    let (picture, end) = png.split_at(png.len().saturating_sub(END_CHUNK));
    let mut chunk = vec![0; 4 + extra];
    rng.fill(&mut chunk);
    chunk[..4].copy_from_slice(b"paDd");
    [
        picture,
        &(extra as u32).to_be_bytes(),
        &chunk,
        &crc32fast::hash(&chunk).to_be_bytes(),
        end,
    ]
    .concat()
}

pub fn as_jpeg(encoded: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let image = image::load_from_memory(encoded).ok()?.into_rgb8();
    image
        .write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 85))
        .ok()?;
    Some(bytes)
}

/// The picture at `1/divisor` of its width and height, as a PNG.
pub fn shrunken(encoded: &[u8], divisor: u32) -> Option<Vec<u8>> {
    let image = image::load_from_memory(encoded).ok()?;
    let (width, height) = (
        image.width().checked_div(divisor)?,
        image.height().checked_div(divisor)?,
    );
    Some(canvas::png(
        &image
            .resize_exact(width.max(1), height.max(1), FilterType::Triangle)
            .into_rgb8(),
    ))
}
