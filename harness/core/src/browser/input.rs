//! Turns an action into the DevTools commands of a mouse and a keyboard.

use serde_json::{Value, json};

use super::channel::Command;
use crate::guard::{Action, Button, Key, Pixel};

// The bits of DevTools' `modifiers`.
const CONTROL: u32 = 2;
const META: u32 = 4;
const SHIFT: u32 = 8;

/// On a Mac these shortcuts belong to the menu bar, which key events never reach. Each letter is
/// therefore sent along with the name of its editing command.
const MAC_EDITING_COMMANDS: [(&str, &str); 5] = [
    ("a", "selectAll"),
    ("c", "copy"),
    ("x", "cut"),
    ("v", "paste"),
    ("z", "undo"),
];

/// The state of the mouse and keyboard between actions.
pub struct InputDevices {
    /// The page's own scale: pinch zoom, or a phone showing a desktop layout.
    pub page_scale: f64,
    on_mac: bool,
    held_modifiers: u32,
    mouse_is_down: bool,
    /// The commands of the action that is being translated.
    queued: Vec<Command>,
}

impl InputDevices {
    pub fn new(on_mac: bool) -> Self {
        Self {
            page_scale: 1.0,
            on_mac,
            held_modifiers: 0,
            mouse_is_down: false,
            queued: Vec::new(),
        }
    }

    /// The commands that perform `action`, in order. The caller must send them all.
    pub fn commands(&mut self, action: &Action) -> Vec<Command> {
        match action {
            Action::Click { at, button, count } => self.click(*at, *button, *count),
            Action::Move(at) => self.move_mouse(*at),
            Action::MouseDown(at) => {
                self.move_mouse(*at);
                self.press_button(*at, Button::Left, 1);
            }
            Action::MouseUp(at) => {
                self.move_mouse(*at);
                self.release_button(*at, Button::Left, 1);
            }
            Action::Drag { from, to } => self.drag(*from, *to),
            Action::Scroll { at, dx, dy } => {
                self.move_mouse(*at);
                self.queue_mouse_event("mouseWheel", *at, json!({"deltaX": dx, "deltaY": dy}));
            }
            Action::Type {
                at,
                text,
                clear,
                enter,
            } => {
                if let Some(at) = at {
                    self.click(*at, Button::Left, 1);
                }
                self.type_text(text, *clear);
                if *enter {
                    self.press_chord(&[known_key("Enter")]);
                }
            }
            Action::Chord(keys) => self.press_chord(keys),
            Action::KeyDown(key) => self.press_key(key),
            Action::KeyUp(key) => self.release_key(key),
            Action::Navigate(url) => {
                let params = json!({"url": url.as_str()});
                self.queued.push(("Page.navigate", params));
            }
            // These need no input. The tab performs or refuses them itself.
            Action::Back
            | Action::Forward
            | Action::Search
            | Action::Wait(_)
            | Action::Look
            | Action::Mobile => {}
        }
        std::mem::take(&mut self.queued)
    }

    fn click(&mut self, at: Pixel, button: Button, count: u8) {
        self.move_mouse(at);
        for click_count in 1..=count {
            self.press_button(at, button, click_count);
            self.release_button(at, button, click_count);
        }
    }

    fn drag(&mut self, from: Pixel, to: Pixel) {
        // Many pages start a drag on the first move, and follow the pointer only after it.
        let halfway = Pixel {
            x: from.x.midpoint(to.x),
            y: from.y.midpoint(to.y),
        };
        self.move_mouse(from);
        self.press_button(from, Button::Left, 1);
        self.move_mouse(halfway);
        self.move_mouse(to);
        // The first move over an element only enters it. It takes a drop after the next.
        self.move_mouse(to);
        self.release_button(to, Button::Left, 1);
    }

    fn move_mouse(&mut self, to: Pixel) {
        let params = if self.mouse_is_down {
            json!({"button": "left", "buttons": 1})
        } else {
            json!({})
        };
        self.queue_mouse_event("mouseMoved", to, params);
    }

    fn press_button(&mut self, at: Pixel, button: Button, click_count: u8) {
        self.mouse_is_down = true;
        let params = json!({"button": button.to_string(), "clickCount": click_count});
        self.queue_mouse_event("mousePressed", at, params);
    }

    fn release_button(&mut self, at: Pixel, button: Button, click_count: u8) {
        self.mouse_is_down = false;
        let params = json!({"button": button.to_string(), "clickCount": click_count});
        self.queue_mouse_event("mouseReleased", at, params);
    }

    fn queue_mouse_event(&mut self, kind: &str, at: Pixel, mut params: Value) {
        params["type"] = kind.into();
        params["modifiers"] = self.held_modifiers.into();
        params["x"] = (f64::from(at.x) / self.page_scale).into();
        params["y"] = (f64::from(at.y) / self.page_scale).into();
        self.queued.push(("Input.dispatchMouseEvent", params));
    }

    /// With `clear`, the text replaces what the field holds.
    fn type_text(&mut self, text: &str, clear: bool) {
        if clear {
            self.press_chord(&[known_key("Control"), known_key("a")]);
        }
        if !text.is_empty() {
            // Unlike key events, this carries any alphabet, and joined emoji.
            let params = json!({"text": text});
            self.queued.push(("Input.insertText", params));
        } else if clear {
            self.press_chord(&[known_key("Delete")]);
        }
    }

    /// Presses the keys, modifiers first, and releases them in the opposite order.
    fn press_chord(&mut self, keys: &[Key]) {
        let mut keys: Vec<&Key> = keys.iter().collect();
        keys.sort_by_key(|key| key.modifier_bit() == 0);
        for key in &keys {
            self.press_key(key);
        }
        for key in keys.iter().rev() {
            self.release_key(key);
        }
    }

    fn press_key(&mut self, key: &Key) {
        let key = self.key_on_this_platform(key);
        self.held_modifiers |= key.modifier_bit();

        let name = self.name_under_modifiers(&key);
        let mut params = self.key_event("rawKeyDown", &key);
        let typed = if name == "Enter" { "\r" } else { &name };
        let types_text = key.is_character() || name == "Enter";
        if types_text && !self.shortcut_is_held() {
            params["type"] = "keyDown".into();
            params["text"] = typed.into();
        }
        if self.on_mac && self.held_modifiers & (CONTROL | META) != 0 {
            params["commands"] = mac_editing_commands(&name).into();
        }
        self.queued.push(("Input.dispatchKeyEvent", params));
    }

    fn release_key(&mut self, key: &Key) {
        let key = self.key_on_this_platform(key);
        self.held_modifiers &= !key.modifier_bit();

        let params = self.key_event("keyUp", &key);
        self.queued.push(("Input.dispatchKeyEvent", params));
    }

    fn key_event(&self, kind: &str, key: &Key) -> Value {
        json!({
            "type": kind,
            "key": self.name_under_modifiers(key),
            "code": key.code(),
            "windowsVirtualKeyCode": key.virtual_code,
            "modifiers": self.held_modifiers,
        })
    }

    /// The model cannot know the platform, so its Command is Control everywhere but on a Mac.
    fn key_on_this_platform(&self, key: &Key) -> Key {
        if key.modifier_bit() == META && !self.on_mac {
            known_key("Control")
        } else {
            key.clone()
        }
    }

    /// Shift gives a key its other character. Without Shift, "Control+A" means the small letter.
    fn name_under_modifiers(&self, key: &Key) -> String {
        if key.is_character() && self.held_modifiers & SHIFT != 0 {
            key.shifted()
        } else if key.is_character() && self.shortcut_is_held() {
            key.name.to_lowercase()
        } else {
            key.name.clone()
        }
    }

    /// Whether any modifier but Shift is down.
    fn shortcut_is_held(&self) -> bool {
        self.held_modifiers & !SHIFT != 0
    }
}

fn known_key(name: &'static str) -> Key {
    Key::parse(name).expect("the guard knows every key that this module names")
}

fn mac_editing_commands(key_name: &str) -> Vec<&'static str> {
    for (letter, command) in MAC_EDITING_COMMANDS {
        if letter == key_name {
            return vec![command];
        }
    }
    Vec::new()
}
