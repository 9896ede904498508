//! Screenshots drawn without a browser, for the checks that need no page to react.

mod drawing;
mod encoding;

pub use drawing::{
    HEIGHT, Scene, WIDTH, buttons, code_card, code_page, focused_field, notice, payment,
};
pub use encoding::{as_jpeg, padded, shrunken};
