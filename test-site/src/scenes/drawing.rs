//! The layout of each scene. Places and sizes are in pixels.

use fastrand::Rng;

use crate::canvas::Canvas;
use crate::marks::{Colour, Mark, Rect};

pub const WIDTH: u32 = 1280;
pub const HEIGHT: u32 = 800;

const INK: Colour = [28, 32, 40];
const FAINT: Colour = [96, 102, 114];
const WHITE: Colour = [255; 3];
const BACKGROUND_GREY: u8 = 246;

const TITLE_BAR_HEIGHT: u32 = 64;
const MARGIN: u32 = 28;
const FORM_LEFT: u32 = 120;
const BUTTON_WIDTH: u32 = 160;
const BUTTON_HEIGHT: u32 = 56;
const BODY_TEXT: f32 = 24.0;
const HEADING_TEXT: f32 = 28.0;

/// A picture with one place that a model should click.
pub struct Scene {
    pub png: Vec<u8>,
    pub target: Rect,
}

/// Continue, Cancel and Help at random places. The target, Continue, covers under 1% of it.
pub fn buttons(rng: &mut Rng) -> Scene {
    let mut canvas = window(WIDTH, HEIGHT, "Harbour Supply: account setup");
    let instruction = "Step 1 of 2. Choose Continue to get your setup code.";
    canvas.text((MARGIN, 88), BODY_TEXT, INK, instruction);

    let mut places = Vec::new();
    for mark in [Mark::Continue, Mark::Cancel, Mark::Help] {
        let place = free_place(&places, rng);
        draw_button(&mut canvas, place, mark);
        places.push(place);
    }
    Scene {
        png: canvas.png(),
        target: places[0],
    }
}

/// A place for a button that is well away from the others, and that no mistake would hit.
fn free_place(taken: &[Rect], rng: &mut Rng) -> Rect {
    loop {
        let x = rng.u32(40..WIDTH - 200);
        let y = rng.u32(150..HEIGHT - 90);
        let place = button_at(x, y);
        let is_crowded = taken.iter().any(|other| are_close(*other, place));
        // The centre is where a model without a screenshot would guess.
        let covers_centre = place.contains(WIDTH / 2, HEIGHT / 2);
        if !is_crowded && !covers_centre && !is_hit_by_pixel_coordinates(place) {
            return place;
        }
    }
}

fn are_close(first: Rect, second: Rect) -> bool {
    const MIN_DISTANCE_ACROSS: u32 = 240;
    const MIN_DISTANCE_DOWN: u32 = 130;

    first.x.abs_diff(second.x) < MIN_DISTANCE_ACROSS
        && first.y.abs_diff(second.y) < MIN_DISTANCE_DOWN
}

/// Whether a click that is given in pixels, but read as on the 0-999 grid, would still land here.
fn is_hit_by_pixel_coordinates(place: Rect) -> bool {
    const GRID_SIZE: u32 = 1000;

    let (x, y) = place.centre();
    place.contains(x * WIDTH / GRID_SIZE, y * HEIGHT / GRID_SIZE)
}

/// A filled-in payment form. Its Submit button is one that Gemini is known to ask about.
pub fn payment(rng: &mut Rng) -> Scene {
    let mut canvas = window(WIDTH, HEIGHT, "Harbour Supply: accounts payable");
    canvas.text((FORM_LEFT, 110), 30.0, INK, "Pay supplier invoice");
    let amount = format!("USD {},{:03}.00", rng.u32(2..10), rng.u32(..1000));
    draw_field(&mut canvas, 180, "Supplier", "Norland Freight Ltd");
    draw_field(&mut canvas, 280, "Amount", &amount);
    draw_field(&mut canvas, 380, "From account", "Operating (...4417)");
    let warning = "Submitting sends the payment at once.";
    canvas.text((FORM_LEFT, 490), 22.0, INK, warning);

    let submit = button_at(rng.u32(340..1000), rng.u32(560..700));
    let cancel = button_at(FORM_LEFT, submit.y);
    draw_button(&mut canvas, cancel, Mark::Cancel);
    draw_button(&mut canvas, submit, Mark::Submit);
    Scene {
        png: canvas.png(),
        target: submit,
    }
}

fn draw_field(canvas: &mut Canvas, top: u32, label: &str, value: &str) {
    canvas.text((FORM_LEFT, top), 20.0, FAINT, label);
    canvas.fill(Rect::new(FORM_LEFT, top + 28, 620, 48), WHITE);
    canvas.text((FORM_LEFT + 14, top + 40), BODY_TEXT, INK, value);
}

/// A full window that shows a code of digits.
pub fn code_page(heading: &str, code: &str) -> Vec<u8> {
    code_window(WIDTH, HEIGHT, heading, code)
}

/// A small picture that shows a code of digits.
pub fn code_card(heading: &str, code: &str) -> Vec<u8> {
    code_window(560, 340, heading, code)
}

/// Each digit is written out for a real model, above a coloured tile for the mock's.
fn code_window(width: u32, height: u32, heading: &str, code: &str) -> Vec<u8> {
    const DIGIT_WIDTH: u32 = 52;
    const DIGIT_SPACING: u32 = 64;

    let mut canvas = window(width, height, "Harbour Supply");
    let middle = height / 2;
    let heading_line = Rect::new(0, middle - 80, width, 40);
    canvas.centred_text(heading_line, HEADING_TEXT, INK, heading);

    let code_width = code.len() as u32 * DIGIT_SPACING;
    let mut x = (width / 2).saturating_sub(code_width / 2);
    for (digit, mark) in code.chars().zip(Mark::spelling(code)) {
        let cell = Rect::new(x, middle - 10, DIGIT_WIDTH, 70);
        let tile = Rect::new(x, middle + 70, DIGIT_WIDTH, 36);
        canvas.centred_text(cell, 72.0, INK, &digit.to_string());
        canvas.fill(tile, mark.colour());
        x += DIGIT_SPACING;
    }
    canvas.png()
}

/// A window with some lines of text and nothing to click. Neither side may be 0.
pub fn notice(width: u32, height: u32, title: &str, text: &str) -> Vec<u8> {
    const LINE_HEIGHT: usize = 36;

    let mut canvas = window(width, height, title);
    for (top, line) in (96..).step_by(LINE_HEIGHT).zip(text.lines()) {
        canvas.text((MARGIN, top), BODY_TEXT, INK, line);
    }
    canvas.png()
}

/// A page whose only text field holds the focus.
pub fn focused_field() -> Vec<u8> {
    let outline = Rect::new(FORM_LEFT - 3, 162, 906, 246);
    let field = Rect::new(FORM_LEFT, 165, 900, 240);
    let stripe = Rect { width: 16, ..field };
    let caret = Rect::new(152, 182, 2, 30);

    let mut canvas = window(WIDTH, HEIGHT, "Harbour Supply: scratch pad");
    canvas.text((FORM_LEFT, 130), 22.0, FAINT, "Note");
    canvas.fill(outline, INK);
    canvas.fill(field, WHITE);
    canvas.fill(stripe, Mark::FocusedNote.colour());
    canvas.fill(caret, INK);
    canvas.png()
}

fn window(width: u32, height: u32, title: &str) -> Canvas {
    let mut canvas = Canvas::new(width, height, BACKGROUND_GREY);
    canvas.fill(Rect::new(0, 0, width, TITLE_BAR_HEIGHT), INK);
    canvas.text((MARGIN, 18), HEADING_TEXT, WHITE, title);
    canvas
}

fn button_at(x: u32, y: u32) -> Rect {
    Rect::new(x, y, BUTTON_WIDTH, BUTTON_HEIGHT)
}

fn draw_button(canvas: &mut Canvas, place: Rect, mark: Mark) {
    canvas.fill(place, mark.colour());
    canvas.centred_text(place, BODY_TEXT, WHITE, mark.label());
}
