//! The settings of a tab.

use url::{Origin, Url};

use crate::guard::Viewport;

#[derive(Clone, Debug)]
pub struct TabOptions {
    /// The page that is opened first.
    pub start: Url,
    /// A request to any other origin is refused.
    pub origins: Vec<Origin>,
    pub viewport: Viewport,
    /// Pixels of the screenshot for each CSS pixel.
    pub pixel_ratio: f64,
    /// Lays pages out as a phone does.
    pub phone: bool,
    /// Selectors of regions that are blacked out before a screenshot is taken.
    pub masks: Vec<String>,
    /// A `confirm()` is dismissed unless it holds one of these texts.
    pub accepted_dialogs: Vec<String>,
}

impl TabOptions {
    /// Allows only the origin of `start`.
    pub fn new(start: Url, viewport: Viewport) -> Self {
        Self {
            origins: vec![start.origin()],
            start,
            viewport,
            pixel_ratio: 1.0,
            phone: false,
            masks: Vec::new(),
            accepted_dialogs: Vec::new(),
        }
    }
}
