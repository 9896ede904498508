//! The actions of both vocabularies, read strictly.

use std::time::Duration;

use loopproof_reports::text::suggestion;
use serde_json::Value;
use url::Url;

use super::grid::{Pixel, Viewport, on_grid};
use super::keys::Key;
use crate::conversation::Environment::{self, Browser, Desktop, Mobile};
use crate::json::{self, Object};

const LONGEST_TEXT: usize = 100_000;
const MOST_KEYS: usize = 8;
const PIXELS_PER_WHEEL_CLICK: u64 = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Click {
        at: Pixel,
        button: Button,
        count: u8,
    },
    Move(Pixel),
    MouseDown(Pixel),
    MouseUp(Pixel),
    Drag {
        from: Pixel,
        to: Pixel,
    },
    Scroll {
        at: Pixel,
        dx: i64,
        dy: i64,
    },
    /// With `at`, it clicks there first. Otherwise it types at the focus.
    Type {
        at: Option<Pixel>,
        text: String,
        clear: bool,
        enter: bool,
    },
    Chord(Vec<Key>),
    KeyDown(Key),
    KeyUp(Key),
    Navigate(Url),
    Back,
    Forward,
    /// The legacy action that opens a search engine.
    Search,
    Wait(Duration),
    Look,
    /// One that only a phone has. No browser performs it.
    Mobile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Button {
    Left,
    Middle,
    Right,
}

const EVERYWHERE: &str = "click type drag_and_drop press_key wait take_screenshot";
const WITH_MOUSE: &str = "double_click triple_click middle_click right_click mouse_down mouse_up move scroll key_down key_up hotkey";
const LEGACY: &str = "open_web_browser wait_5_seconds search click_at hover_at type_text_at key_combination scroll_document scroll_at";

/// Whether only the legacy vocabulary has this action.
pub fn is_legacy(name: &str) -> bool {
    LEGACY.split(' ').any(|known| known == name)
}

fn names(environment: Environment) -> impl Iterator<Item = &'static str> {
    let lists: &[&str] = match environment {
        Browser => &[
            EVERYWHERE,
            WITH_MOUSE,
            "navigate go_back go_forward",
            LEGACY,
        ],
        Desktop => &[EVERYWHERE, WITH_MOUSE],
        Mobile => &[EVERYWHERE, "long_press go_back open_app list_apps"],
    };
    lists.iter().flat_map(|list| list.split(' '))
}

pub fn is_predefined(name: &str, environment: Environment) -> bool {
    names(environment).any(|known| known == name)
}

/// For names that a user writes: a misspelt exclusion would exclude nothing.
pub fn check_name(name: &str, environment: Environment) -> Result<(), String> {
    let unknown = || {
        format!(
            "there is no action `{name}` in this environment{}",
            suggestion(name, names(environment))
        )
    };
    is_predefined(name, environment)
        .then_some(())
        .ok_or_else(unknown)
}

struct Arguments<'a> {
    given: &'a Object,
    viewport: Viewport,
}

impl Action {
    pub fn parse(name: &str, given: &Object, viewport: Viewport) -> Result<Self, String> {
        let args = Arguments { given, viewport };
        let at = || args.point("x", "y");
        let click = |button, count| at().map(|at| Self::Click { at, button, count });
        Ok(match name {
            "click" | "click_at" => click(Button::Left, 1)?,
            "double_click" => click(Button::Left, 2)?,
            "triple_click" => click(Button::Left, 3)?,
            "middle_click" => click(Button::Middle, 1)?,
            "right_click" => click(Button::Right, 1)?,
            "move" | "hover_at" => Self::Move(at()?),
            "mouse_down" => Self::MouseDown(at()?),
            "mouse_up" => Self::MouseUp(at()?),
            "drag_and_drop" if args.has("start_x") => Self::Drag {
                from: args.point("start_x", "start_y")?,
                to: args.point("end_x", "end_y")?,
            },
            "drag_and_drop" => Self::Drag {
                from: at()?,
                to: args.point("destination_x", "destination_y")?,
            },
            "scroll" => args.scroll(at()?, 300, 0)?,
            "scroll_at" => args.scroll(at()?, 0, 800)?,
            "scroll_document" => args.scroll(viewport.pixel(&500.into(), &500.into())?, 0, 800)?,
            "type" => args.typing(
                (args.has("x") || args.has("y")).then(at).transpose()?,
                false,
            )?,
            "type_text_at" => args.typing(Some(at()?), true)?,
            "press_key" => args.chord("key")?,
            "hotkey" | "key_combination" => args.chord("keys")?,
            "key_down" => Self::KeyDown(Key::parse(args.text("key")?)?),
            "key_up" => Self::KeyUp(Key::parse(args.text("key")?)?),
            "navigate" => Self::Navigate(args.url()?),
            "go_back" => Self::Back,
            "go_forward" => Self::Forward,
            "search" => Self::Search,
            "wait" => Self::Wait(args.seconds(1)?),
            "wait_5_seconds" => Self::Wait(Duration::from_secs(5)),
            "take_screenshot" | "open_web_browser" => Self::Look,
            "long_press" => at().and(args.seconds(2)).map(|_| Self::Mobile)?,
            "open_app" => args.text("app_name").map(|_| Self::Mobile)?,
            "list_apps" => Self::Mobile,
            _ => return Err("it is not a predefined action".into()),
        })
    }

    /// Where the pointer acts first.
    pub fn pixel(&self) -> Option<Pixel> {
        match self {
            Self::Click { at, .. }
            | Self::Move(at)
            | Self::MouseDown(at)
            | Self::MouseUp(at)
            | Self::Scroll { at, .. } => Some(*at),
            Self::Drag { from, .. } => Some(*from),
            Self::Type { at, .. } => *at,
            _ => None,
        }
    }

    pub fn only_observes(&self) -> bool {
        matches!(self, Self::Look | Self::Wait(_))
    }
}

impl Arguments<'_> {
    fn get(&self, name: &str) -> &Value {
        self.given.get(name).unwrap_or(&Value::Null)
    }

    fn has(&self, name: &str) -> bool {
        !self.get(name).is_null()
    }

    fn wrong(&self, name: &str, wanted: &str) -> String {
        match self.given.get(name) {
            Some(value) => format!("`{name}` must be {wanted}, not {value}"),
            None => format!("`{name}` is missing"),
        }
    }

    fn point(&self, x: &str, y: &str) -> Result<Pixel, String> {
        [x, y].iter().try_for_each(|name| {
            on_grid(self.get(name))
                .map(drop)
                .map_err(|_| self.wrong(name, "a whole number from 0 to 999"))
        })?;
        self.viewport.pixel(self.get(x), self.get(y))
    }

    fn text(&self, name: &str) -> Result<&str, String> {
        self.get(name)
            .as_str()
            .filter(|text| text.len() <= LONGEST_TEXT)
            .ok_or_else(|| self.wrong(name, "a string of at most 100 kB"))
    }

    fn flag(&self, name: &str, default: bool) -> Result<bool, String> {
        if self.has(name) {
            self.get(name)
                .as_bool()
                .ok_or_else(|| self.wrong(name, "true or false"))
        } else {
            Ok(default)
        }
    }

    fn amount(&self, name: &str, most: u64) -> Result<Option<u64>, String> {
        let amount = json::whole(self.get(name)).filter(|amount| *amount <= most);
        self.has(name)
            .then(|| {
                amount.ok_or_else(|| self.wrong(name, &format!("a whole number from 0 to {most}")))
            })
            .transpose()
    }

    fn seconds(&self, default: u64) -> Result<Duration, String> {
        if !self.has("seconds") {
            return Ok(Duration::from_secs(default));
        }
        let seconds = self
            .get("seconds")
            .as_f64()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        seconds.ok_or_else(|| self.wrong("seconds", "a number that is not negative"))
    }

    /// The legacy action clears and presses Enter by default; the current one does neither.
    fn typing(&self, at: Option<Pixel>, legacy: bool) -> Result<Action, String> {
        let (clear, enter) = (
            self.flag("clear_before_typing", legacy)?,
            self.flag("press_enter", legacy)?,
        );
        Ok(Action::Type {
            at,
            text: self.text("text")?.into(),
            clear,
            enter,
        })
    }

    /// The default is `pixels`, or `grid` thousandths of the viewport.
    fn scroll(&self, at: Pixel, pixels: u64, grid: u64) -> Result<Action, String> {
        let (across, down) = match self.text("direction")? {
            "up" => (0, -1),
            "down" => (0, 1),
            "left" => (-1, 0),
            "right" => (1, 0),
            _ => return Err(self.wrong("direction", "up, down, left or right")),
        };
        let side = u64::from(self.viewport.size()[usize::from(down != 0)]);
        let given = self.amount("magnitude_in_pixels", 999)?;
        let given = given.or(self
            .amount("magnitude_in_wheel_clicks", 99)?
            .map(|clicks| clicks * PIXELS_PER_WHEEL_CLICK));
        let given = given.or(self
            .amount("magnitude", 999)?
            .map(|magnitude| magnitude * side / 1000));
        let distance = given.unwrap_or(pixels + grid * side / 1000) as i64;
        Ok(Action::Scroll {
            at,
            dx: across * distance,
            dy: down * distance,
        })
    }

    fn chord(&self, name: &str) -> Result<Action, String> {
        let keys = match self.get(name) {
            Value::String(chord) => Key::chord(chord)?,
            Value::Array(names) => names
                .iter()
                .map(|key| Key::parse(key.as_str().unwrap_or_default()))
                .collect::<Result<_, _>>()?,
            _ => Vec::new(),
        };
        // Several keys that each do something would pass review as one.
        let acting = keys.iter().filter(|key| key.modifier_bit() == 0).count();
        let fits = (1..=MOST_KEYS).contains(&keys.len()) && acting <= 1;
        fits.then_some(Action::Chord(keys))
            .ok_or_else(|| self.wrong(name, "one key, with modifiers or without"))
    }

    fn url(&self) -> Result<Url, String> {
        let text = self.text("url")?.trim();
        let url = match Url::parse(text) {
            // Models leave the scheme out, as people do.
            Err(url::ParseError::RelativeUrlWithoutBase) if !text.starts_with('/') => {
                Url::parse(&format!("https://{text}"))
            }
            parsed => parsed,
        };
        url.ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or_else(|| self.wrong("url", "an http or https address"))
    }
}
