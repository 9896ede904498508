//! A call's arguments, read strictly.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use crate::json::{self, Object};
use crate::tool::action::{Action, BadAction};
use crate::tool::keys::Key;
use crate::tool::viewport::{Pixel, Viewport, on_grid};

const LONGEST_TEXT: usize = 100_000;
const MOST_KEYS: usize = 8;
const MOST_MAGNITUDE: u64 = 999;
const MOST_WHEEL_CLICKS: u64 = 99;
const PIXELS_PER_WHEEL_CLICK: u64 = 100;

pub struct Arguments<'a> {
    pub given: &'a Object,
    pub viewport: Viewport,
}

#[derive(Clone, Copy)]
pub enum Distance {
    Pixels(u64),
    /// In thousandths of the viewport's side.
    OnGrid(u64),
}

impl Arguments<'_> {
    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_null()
    }

    /// The point that `x` and `y` name.
    pub fn at(&self) -> Result<Pixel, BadAction> {
        self.point("x", "y")
    }

    pub fn point(&self, x: &str, y: &str) -> Result<Pixel, BadAction> {
        let x = self.coordinate(x)?;
        let y = self.coordinate(y)?;
        Ok(self.viewport.scale(x, y))
    }

    pub fn text(&self, name: &str) -> Result<&str, BadAction> {
        match self.get(name).as_str() {
            Some(text) if text.len() <= LONGEST_TEXT => Ok(text),
            _ => Err(self.wrong(name, "a string of at most 100 kB")),
        }
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, BadAction> {
        self.optional(name, "true or false", Value::as_bool)
    }

    pub fn seconds(&self) -> Result<Option<Duration>, BadAction> {
        self.optional("seconds", "a number that is not negative", |value| {
            Duration::try_from_secs_f64(value.as_f64()?).ok()
        })
    }

    pub fn scroll(&self, at: Pixel, usual: Distance) -> Result<Action, BadAction> {
        let (across, down) = match self.text("direction")? {
            "up" => (0, -1),
            "down" => (0, 1),
            "left" => (-1, 0),
            "right" => (1, 0),
            _ => return Err(self.wrong("direction", "up, down, left or right")),
        };
        let [width, height] = self.viewport.size();
        let side = if down == 0 { width } else { height };
        let pixels = match self.distance()?.unwrap_or(usual) {
            Distance::Pixels(pixels) => pixels,
            Distance::OnGrid(thousandths) => thousandths * u64::from(side) / 1000,
        };
        Ok(Action::Scroll {
            at,
            dx: across * pixels as i64,
            dy: down * pixels as i64,
        })
    }

    pub fn chord(&self, name: &str) -> Result<Vec<Key>, BadAction> {
        let mut keys = Vec::new();
        if let Some(chord) = self.get(name).as_str() {
            keys = Key::chord(chord)?;
        }
        for key in json::items(self.get(name)) {
            keys.push(Key::parse(json::text(key))?);
        }
        // Several keys that each do something would pass review as one.
        let acting = keys.iter().filter(|key| key.modifier_bit() == 0).count();
        if keys.is_empty() || keys.len() > MOST_KEYS || acting > 1 {
            return Err(self.wrong(name, "one key, with modifiers or without"));
        }
        Ok(keys)
    }

    pub fn url(&self) -> Result<Url, BadAction> {
        let text = self.text("url")?.trim();
        let mut parsed = Url::parse(text);
        // Models leave the scheme out, as people do.
        if parsed == Err(url::ParseError::RelativeUrlWithoutBase) && !text.starts_with('/') {
            parsed = Url::parse(&format!("https://{text}"));
        }
        match parsed {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(url),
            _ => Err(self.wrong("url", "an http or https address")),
        }
    }

    fn get(&self, name: &str) -> &Value {
        self.given.get(name).unwrap_or(&Value::Null)
    }

    fn coordinate(&self, name: &str) -> Result<u32, BadAction> {
        on_grid(self.get(name)).map_err(|_| self.wrong(name, "a whole number from 0 to 999"))
    }

    /// All three spellings are checked, and the first that is given counts.
    fn distance(&self) -> Result<Option<Distance>, BadAction> {
        let pixels = self.amount("magnitude_in_pixels", MOST_MAGNITUDE)?;
        let clicks = self.amount("magnitude_in_wheel_clicks", MOST_WHEEL_CLICKS)?;
        let on_grid = self.amount("magnitude", MOST_MAGNITUDE)?;
        let pixels = pixels.or(clicks.map(|clicks| clicks * PIXELS_PER_WHEEL_CLICK));
        Ok(pixels
            .map(Distance::Pixels)
            .or(on_grid.map(Distance::OnGrid)))
    }

    fn amount(&self, name: &str, most: u64) -> Result<Option<u64>, BadAction> {
        let wanted = format!("a whole number from 0 to {most}");
        self.optional(name, &wanted, |value| {
            json::whole(value).filter(|amount| *amount <= most)
        })
    }

    fn optional<T>(
        &self,
        name: &str,
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, BadAction> {
        if !self.has(name) {
            return Ok(None);
        }
        match read(self.get(name)) {
            Some(value) => Ok(Some(value)),
            None => Err(self.wrong(name, wanted)),
        }
    }

    fn wrong(&self, name: &str, wanted: &str) -> BadAction {
        match self.given.get(name) {
            Some(value) => BadAction::WrongArgument {
                name: name.to_owned(),
                wanted: wanted.to_owned(),
                given: value.to_string(),
            },
            None => BadAction::MissingArgument(name.to_owned()),
        }
    }
}
