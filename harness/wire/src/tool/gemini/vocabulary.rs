//! The names of the actions, current and legacy, and the action that each stands for.

use std::time::Duration;

use super::arguments::{Arguments, Distance};
use super::settings::Environment;
use crate::json::Object;
use crate::tool::action::{Action, BadAction, Button};
use crate::tool::keys::Key;
use crate::tool::viewport::Viewport;

const EVERYWHERE: &[&str] = &[
    "click",
    "type",
    "drag_and_drop",
    "press_key",
    "wait",
    "take_screenshot",
];
const WITH_MOUSE: &[&str] = &[
    "double_click",
    "triple_click",
    "middle_click",
    "right_click",
    "mouse_down",
    "mouse_up",
    "move",
    "scroll",
    "key_down",
    "key_up",
    "hotkey",
];
const IN_BROWSER: &[&str] = &["navigate", "go_back", "go_forward"];
const PHONE_ONLY: &[&str] = &["long_press", "open_app", "list_apps"];
const LEGACY: &[&str] = &[
    "open_web_browser",
    "wait_5_seconds",
    "search",
    "click_at",
    "hover_at",
    "type_text_at",
    "key_combination",
    "scroll_document",
    "scroll_at",
];

const USUAL_SCROLL: Distance = Distance::Pixels(300);
const USUAL_LEGACY_SCROLL: Distance = Distance::OnGrid(800);
const GRID_CENTRE: u32 = 500;

pub fn action_names(environment: Environment) -> impl Iterator<Item = &'static str> {
    let lists: &[&[&str]] = match environment {
        Environment::Browser => &[EVERYWHERE, WITH_MOUSE, IN_BROWSER, LEGACY],
        Environment::Desktop => &[EVERYWHERE, WITH_MOUSE],
        Environment::Mobile => &[EVERYWHERE, PHONE_ONLY, &["go_back"]],
    };
    lists.iter().copied().flatten().copied()
}

pub fn is_predefined(name: &str, environment: Environment) -> bool {
    action_names(environment).any(|known| known == name)
}

/// Whether only the legacy vocabulary has this action.
pub fn is_legacy(name: &str) -> bool {
    LEGACY.contains(&name)
}

pub fn is_phone_only(name: &str) -> bool {
    PHONE_ONLY.contains(&name)
}

/// Reads an action of either vocabulary and any environment.
pub fn parse_action(name: &str, given: &Object, viewport: Viewport) -> Result<Action, BadAction> {
    let args = Arguments { given, viewport };
    let action = match name {
        "click" | "click_at" => click(&args, Button::Left, 1)?,
        "double_click" => click(&args, Button::Left, 2)?,
        "triple_click" => click(&args, Button::Left, 3)?,
        "middle_click" => click(&args, Button::Middle, 1)?,
        "right_click" => click(&args, Button::Right, 1)?,
        "move" | "hover_at" => Action::Move(args.at()?),
        "mouse_down" => Action::MouseDown(args.at()?),
        "mouse_up" => Action::MouseUp(args.at()?),
        "drag_and_drop" => drag(&args)?,
        "scroll" => args.scroll(args.at()?, USUAL_SCROLL)?,
        "scroll_at" => args.scroll(args.at()?, USUAL_LEGACY_SCROLL)?,
        "scroll_document" => {
            let centre = viewport.scale(GRID_CENTRE, GRID_CENTRE);
            args.scroll(centre, USUAL_LEGACY_SCROLL)?
        }
        "type" => typing(&args)?,
        "type_text_at" => legacy_typing(&args)?,
        "press_key" => Action::Chord(args.chord("key")?),
        "hotkey" | "key_combination" => Action::Chord(args.chord("keys")?),
        "key_down" => Action::KeyDown(Key::parse(args.text("key")?)?),
        "key_up" => Action::KeyUp(Key::parse(args.text("key")?)?),
        "navigate" => Action::Navigate(args.url()?),
        "go_back" => Action::Back,
        "go_forward" => Action::Forward,
        "search" => Action::Search,
        "wait" => Action::Wait(args.seconds()?.unwrap_or(Duration::from_secs(1))),
        "wait_5_seconds" => Action::Wait(Duration::from_secs(5)),
        "take_screenshot" | "open_web_browser" => Action::Look,
        // No browser performs these three, so their arguments are only checked.
        "long_press" => {
            args.at()?;
            args.seconds()?;
            Action::Mobile
        }
        "open_app" => {
            args.text("app_name")?;
            Action::Mobile
        }
        "list_apps" => Action::Mobile,
        _ => return Err(BadAction::Unknown),
    };
    Ok(action)
}

fn click(args: &Arguments, button: Button, count: u8) -> Result<Action, BadAction> {
    let at = args.at()?;
    Ok(Action::Click { at, button, count })
}

/// Both vocabularies have this name, each with arguments of its own.
fn drag(args: &Arguments) -> Result<Action, BadAction> {
    if args.has("start_x") {
        return Ok(Action::Drag {
            from: args.point("start_x", "start_y")?,
            to: args.point("end_x", "end_y")?,
        });
    }
    Ok(Action::Drag {
        from: args.at()?,
        to: args.point("destination_x", "destination_y")?,
    })
}

fn typing(args: &Arguments) -> Result<Action, BadAction> {
    let has_point = args.has("x") || args.has("y");
    Ok(Action::Type {
        at: if has_point { Some(args.at()?) } else { None },
        clear: args.flag("clear_before_typing")?.unwrap_or(false),
        enter: args.flag("press_enter")?.unwrap_or(false),
        text: args.text("text")?.to_owned(),
    })
}

/// Unlike the current action, it clears the field and presses Enter unless told otherwise.
fn legacy_typing(args: &Arguments) -> Result<Action, BadAction> {
    Ok(Action::Type {
        at: Some(args.at()?),
        clear: args.flag("clear_before_typing")?.unwrap_or(true),
        enter: args.flag("press_enter")?.unwrap_or(true),
        text: args.text("text")?.to_owned(),
    })
}
