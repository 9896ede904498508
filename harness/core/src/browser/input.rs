//! The DevTools commands that make up each action.

use serde_json::{Value, json};

use crate::guard::{Action, Button, Key, Pixel};

pub type Commands = Vec<(&'static str, Value)>;

const CONTROL: u32 = 2;
const META: u32 = 4;
const SHIFT: u32 = 8;

/// The state of the mouse and keyboard between actions.
pub struct InputDevices {
    on_mac: bool,
    /// The page's own scale: pinch zoom, or a phone showing a desktop layout.
    pub scale: f64,
    held_modifiers: u32,
    mouse_is_down: bool,
}

impl InputDevices {
    pub fn new(on_mac: bool) -> Self {
        Self {
            on_mac,
            scale: 1.0,
            held_modifiers: 0,
            mouse_is_down: false,
        }
    }

    pub fn commands(&mut self, action: &Action) -> Commands {
        match action {
            Action::Click { at, button, count } => self.click(*at, *button, *count),
            Action::Move(at) => vec![self.move_to(*at)],
            Action::MouseDown(at) => {
                vec![self.move_to(*at), self.button(*at, Button::Left, true, 1)]
            }
            Action::MouseUp(at) => {
                vec![self.move_to(*at), self.button(*at, Button::Left, false, 1)]
            }
            Action::Drag { from, to } => {
                let halfway = Pixel {
                    x: from.x.midpoint(to.x),
                    y: from.y.midpoint(to.y),
                };
                let start = [
                    self.move_to(*from),
                    self.button(*from, Button::Left, true, 1),
                ];
                [
                    &start[..],
                    &[
                        self.move_to(halfway),
                        self.move_to(*to),
                        self.button(*to, Button::Left, false, 1),
                    ],
                ]
                .concat()
            }
            Action::Scroll { at, dx, dy } => {
                vec![
                    self.move_to(*at),
                    self.mouse("mouseWheel", *at, json!({"deltaX": dx, "deltaY": dy})),
                ]
            }
            Action::Type {
                at,
                text,
                clear,
                enter,
            } => {
                let mut commands: Commands = at
                    .iter()
                    .flat_map(|at| self.click(*at, Button::Left, 1))
                    .collect();
                let chords = [(*clear, "Control+a"), (*clear && text.is_empty(), "Delete")];
                commands.extend(
                    chords
                        .iter()
                        .filter(|(wanted, _)| *wanted)
                        .flat_map(|(_, chord)| self.named_chord(chord)),
                );
                // Unlike key events, this carries any script and joined emoji.
                commands.extend(
                    (!text.is_empty()).then(|| ("Input.insertText", json!({"text": text}))),
                );
                commands.extend(
                    enter
                        .then(|| self.named_chord("Enter"))
                        .into_iter()
                        .flatten(),
                );
                commands
            }
            Action::Chord(keys) => self.chord(keys),
            Action::KeyDown(key) => vec![self.key(key, true)],
            Action::KeyUp(key) => vec![self.key(key, false)],
            Action::Navigate(url) => vec![("Page.navigate", json!({"url": url.as_str()}))],
            Action::Back
            | Action::Forward
            | Action::Search
            | Action::Wait(_)
            | Action::Look
            | Action::Mobile => Vec::new(),
        }
    }

    fn mouse(&self, kind: &str, at: Pixel, mut params: Value) -> (&'static str, Value) {
        (params["type"], params["modifiers"]) = (kind.into(), self.held_modifiers.into());
        (params["x"], params["y"]) = (
            (f64::from(at.x) / self.scale).into(),
            (f64::from(at.y) / self.scale).into(),
        );
        ("Input.dispatchMouseEvent", params)
    }

    fn move_to(&self, at: Pixel) -> (&'static str, Value) {
        self.mouse(
            "mouseMoved",
            at,
            if self.mouse_is_down {
                json!({"button": "left", "buttons": 1})
            } else {
                json!({})
            },
        )
    }

    fn button(
        &mut self,
        at: Pixel,
        button: Button,
        down: bool,
        count: u8,
    ) -> (&'static str, Value) {
        self.mouse_is_down = down;
        self.mouse(
            if down {
                "mousePressed"
            } else {
                "mouseReleased"
            },
            at,
            json!({"button": button.to_string(), "clickCount": count}),
        )
    }

    fn click(&mut self, at: Pixel, button: Button, count: u8) -> Commands {
        let mut commands = vec![self.move_to(at)];
        commands.extend(
            (1..=count)
                .flat_map(|count| [true, false].map(|down| self.button(at, button, down, count))),
        );
        commands
    }

    fn named_chord(&mut self, chord: &str) -> Commands {
        self.chord(&Key::chord(chord).unwrap_or_default())
    }

    fn chord(&mut self, keys: &[Key]) -> Commands {
        let mut keys: Vec<&Key> = keys.iter().collect();
        keys.sort_by_key(|key| key.modifier_bit() == 0);
        let strokes = keys
            .iter()
            .map(|key| (*key, true))
            .chain(keys.iter().rev().map(|key| (*key, false)));
        strokes.map(|(key, down)| self.key(key, down)).collect()
    }

    fn key(&mut self, key: &Key, down: bool) -> (&'static str, Value) {
        // The model cannot know the platform, so its Command is Control everywhere but on a Mac.
        let control = Key {
            name: "Control".into(),
            virtual_code: 17,
        };
        let key = if key.modifier_bit() == META && !self.on_mac {
            &control
        } else {
            key
        };
        self.held_modifiers = if down {
            self.held_modifiers | key.modifier_bit()
        } else {
            self.held_modifiers & !key.modifier_bit()
        };
        let shortcut = self.held_modifiers & !SHIFT != 0;
        let name = match (key.is_character(), self.held_modifiers & SHIFT != 0) {
            (true, true) => key.name.to_uppercase(),
            (true, false) if shortcut => key.name.to_lowercase(),
            _ => key.name.clone(),
        };
        let mut params = json!({"type": if down { "rawKeyDown" } else { "keyUp" }, "key": name,
            "windowsVirtualKeyCode": key.virtual_code, "modifiers": self.held_modifiers});
        if down && !shortcut && (key.is_character() || name == "Enter") {
            (params["type"], params["text"]) =
                ("keyDown".into(), name.replace("Enter", "\r").into());
        }
        // On a Mac these belong to the menu bar, which a page's key events never reach.
        let editing = [
            ("a", "selectAll"),
            ("c", "copy"),
            ("x", "cut"),
            ("v", "paste"),
            ("z", "undo"),
        ];
        if down && self.on_mac && self.held_modifiers & (CONTROL | META) != 0 {
            params["commands"] = editing
                .iter()
                .filter(|(letter, _)| *letter == name)
                .map(|(_, command)| *command)
                .collect();
        }
        ("Input.dispatchKeyEvent", params)
    }
}
