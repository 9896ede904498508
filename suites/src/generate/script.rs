//! Turns a recipe into the first request, the upstream's replies and the answers to them.

use fastrand::Rng;
use loopproof_mock_server::{Call, Delivery, Ending, Part as Says, Scripted};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Function, Role, Turn};
use loopproof_wire::json::Object;
use loopproof_wire::part::{Image, Part};
use loopproof_wire::tool::gemini::{Environment, GeminiSettings};
use serde_json::{Value, json};

use super::rounds::{FUNCTION, Step, flagged_click};
use crate::ingredients::{
    Cut, DataPlace, Feature, Ingredient, Quantity, Recipe, Round, Said, TextPlace, filler,
    with_parameter,
};

const POLICIES: [&str; 3] = [
    "data_modification",
    "account_creation",
    "communication_tool",
];
const LIKE_NAMES: [&str; 4] = ["orders.find", "orders-find", "orders_find", "Orders_Find"];
/// A cell of a table in which every value is the same.
const PIECE: &str = "| 0 ";

pub struct Script {
    pub conversation: Conversation,
    /// Each has a reply of the upstream's. The last is not answered.
    pub steps: Vec<Step>,
}

/// A script while the ingredients are being added.
struct Draft {
    conversation: Conversation,
    tool: GeminiSettings,
    /// The step that carries text and values in calls and results. It is left out if it has none.
    data: Step,
    steps: Vec<Step>,
    closing: Vec<Says>,
    /// What the replies have in common.
    template: Scripted,
    ending: Option<String>,
}

impl Script {
    /// `label` makes the conversation unlike any other, so that no cache may answer it.
    pub fn of(recipe: &Recipe, label: &str) -> Self {
        let mut draft = Draft {
            conversation: Conversation::new(format!("Open order {label}."), None),
            tool: GeminiSettings::default(),
            data: Step::default(),
            steps: Vec::new(),
            closing: Vec::new(),
            template: Scripted::default(),
            ending: None,
        };
        for ingredient in &recipe.0 {
            draft.add(ingredient);
        }
        draft.finish(recipe)
    }
}

impl Draft {
    fn add(&mut self, ingredient: &Ingredient) {
        match ingredient {
            Ingredient::Text(place, text) => self.add_text(*place, text.clone()),
            Ingredient::Value(place, value) => self.add_value(*place, value.clone()),
            Ingredient::Schema(schema) => self.add_schema(schema.clone()),
            Ingredient::Name(name) => self.call_function(name),
            Ingredient::Field(field) => self.conversation.options.own_fields.push(field.clone()),
            Ingredient::Amount(quantity, count) => self.add_amount(*quantity, *count),
            Ingredient::Round(round) => self.add_round(round),
            Ingredient::Cut(cut) => set_cut(&mut self.template.delivery, *cut),
            Ingredient::Ending(reason) => self.ending = Some(reason.clone()),
            Ingredient::With(feature) => self.add_feature(*feature),
        }
    }

    fn add_text(&mut self, place: TextPlace, text: String) {
        match place {
            TextPlace::Prompt => self.add_earlier_turns("Go on.".into(), text),
            TextPlace::System => self
                .conversation
                .system
                .get_or_insert_default()
                .push_str(&text),
            TextPlace::Description => self.function(FUNCTION).description = text,
            TextPlace::Arguments => self.data.call(Call::new("type", json!({"text": text}))),
            TextPlace::Result => self.add_value(DataPlace::Result, text.into()),
            TextPlace::Explanation => self.data.call(flagged_click(1, &text)),
            TextPlace::Remark => self.data.reply.parts.insert(0, Says::Text(text)),
            TextPlace::Thought => self.closing.insert(0, Says::Thought(text)),
            TextPlace::Reply => self.closing.push(Says::Text(text)),
        }
    }

    fn add_value(&mut self, place: DataPlace, value: Value) {
        match place {
            DataPlace::Arguments => self.data.call(Call::new(FUNCTION, json!({"note": value}))),
            DataPlace::Result => add_numbered(&mut self.data.fields, "page", value),
        }
    }

    fn add_schema(&mut self, schema: Value) {
        let function = self.function(FUNCTION);
        let count = function.parameters["properties"]
            .as_object()
            .map_or(0, Object::len);
        let parameters = function.parameters.take();
        function.parameters = with_parameter(parameters, &format!("field{count}"), schema);
    }

    fn add_round(&mut self, round: &Round) {
        self.steps.push(Step::of(round, self.steps.len()));
    }

    fn add_actions(&mut self, count: usize) {
        let model = vec![Said::Action; count];
        let user = Vec::new();
        self.add_round(&Round { model, user });
    }

    fn add_amount(&mut self, quantity: Quantity, count: usize) {
        match quantity {
            Quantity::Screenshots => {
                for _ in 0..count {
                    self.add_actions(1);
                    if let Some(step) = self.steps.last_mut() {
                        step.has_screenshots = true;
                    }
                }
            }
            Quantity::ImagesInTurn => {
                for number in 0..count {
                    self.add_image(Image::png(&filler::small_png(number)));
                }
            }
            Quantity::EarlierTurns => {
                for number in 0..count {
                    self.add_earlier_turns(format!("Noted {number}."), format!("Next {number}."));
                }
            }
            Quantity::Functions => {
                for number in 0..count {
                    self.function(&format!("tool_{number}"));
                }
            }
            Quantity::NameLength => self.call_function(&"n".repeat(count)),
            Quantity::ParallelCalls => self.add_actions(count),
            Quantity::PromptBytes => self.add_text(TextPlace::Prompt, filler::text(count)),
            Quantity::SystemBytes => self.add_text(TextPlace::System, filler::text(count)),
            Quantity::DescriptionBytes => {
                self.add_text(TextPlace::Description, filler::text(count))
            }
            Quantity::ArgumentBytes => self.add_text(TextPlace::Arguments, filler::text(count)),
            Quantity::ResultBytes => self.add_text(TextPlace::Result, filler::text(count)),
            Quantity::ReplyBytes => self.add_text(TextPlace::Reply, filler::text(count)),
            Quantity::SignatureBytes => {
                self.template.signature_bytes = u16::try_from(count).ok();
                self.add_actions(1);
            }
            Quantity::ImageBytes => {
                let png = scenes::padded(&filler::small_png(0), count, &mut Rng::with_seed(0));
                self.add_image(Image::png(&png));
            }
            Quantity::ImageWidth => self.add_image(Image::png(&filler::wide_png(count))),
            Quantity::DataDepth => self.add_data(filler::nested_data(count)),
            Quantity::SchemaDepth => self.add_schema(filler::nested_schema(count)),
            Quantity::ListItems => self.add_data(filler::list(count)),
            Quantity::Keys => self.add_data(filler::object(count)),
            Quantity::StreamPieces => {
                self.template.delivery.piece_chars = Some(PIECE.len());
                self.add_text(TextPlace::Reply, filler::text(count * PIECE.len()));
            }
            Quantity::EqualPieces => {
                self.template.delivery.piece_chars = Some(PIECE.len());
                self.add_text(TextPlace::Reply, PIECE.repeat(count));
            }
        }
    }

    fn add_feature(&mut self, feature: Feature) {
        match feature {
            Feature::System => self.add_text(TextPlace::System, "You look after orders.".into()),
            Feature::Function => {
                self.function(FUNCTION);
            }
            Feature::BareFunction => {
                self.function("list_orders").parameters = Value::Null;
                self.data.call(Call::new("list_orders", json!({})));
            }
            Feature::LikeFunctions => {
                for name in LIKE_NAMES {
                    self.call_function(name);
                }
            }
            Feature::Webp => self.add_image(filler::webp()),
            Feature::ImageFirst => {
                let image = Part::Image(Image::png(&filler::small_png(0)));
                self.conversation.turns[0].parts.insert(0, image);
            }
            Feature::Detection => self.tool.injection_detection = true,
            Feature::Exclusions => self.tool.excluded = vec!["scroll".into(), "navigate".into()],
            Feature::Policies => self.tool.disabled_policies = POLICIES.map(String::from).into(),
            Feature::Desktop => self.tool.environment = Some(Environment::Desktop),
            Feature::Mobile => self.tool.environment = Some(Environment::Mobile),
            Feature::NoCallIds => self.template.without_call_ids = true,
            Feature::Details => self.template.with_details = true,
            // These bear on the whole conversation, so `finish` and `play` see to them.
            Feature::Streamed
            | Feature::Chained
            | Feature::NoTool
            | Feature::Screenshots
            | Feature::SameScreenshots
            | Feature::Jpeg
            | Feature::Pruned
            | Feature::ModelFirst
            | Feature::Lookalike
            | Feature::PythonSpelling
            | Feature::ShortForms
            | Feature::OddCallIds => {}
        }
    }

    fn add_data(&mut self, value: Value) {
        self.add_value(DataPlace::Arguments, value.clone());
        self.add_value(DataPlace::Result, value);
    }

    fn add_image(&mut self, image: Image) {
        self.conversation.turns[0].parts.push(Part::Image(image));
    }

    fn add_earlier_turns(&mut self, models_words: String, users_words: String) {
        let turn = Turn::new(Role::Model, vec![Part::Text(models_words)]);
        self.conversation.turns.push(turn);
        self.conversation.say(users_words, None);
    }

    fn call_function(&mut self, name: &str) {
        self.function(name);
        self.data.call(Call::new(name, json!({"note": name})));
    }

    /// The function with this name, which is declared if it is not yet.
    fn function(&mut self, name: &str) -> &mut Function {
        let functions = &mut self.conversation.functions;
        let known = functions.iter().position(|function| function.name == name);
        let position = known.unwrap_or(functions.len());
        if known.is_none() {
            functions.push(Function {
                name: name.into(),
                description: "Saves a note.".into(),
                parameters: json!({"type": "object", "properties": {"note": {"type": "string"}}}),
            });
        }
        &mut functions[position]
    }

    fn finish(mut self, recipe: &Recipe) -> Script {
        let mut steps = self.all_steps();
        if steps.iter().any(|step| step.calls_function()) {
            self.function(FUNCTION);
        }
        for (number, step) in steps.iter_mut().enumerate() {
            step.reply = Scripted {
                parts: std::mem::take(&mut step.reply.parts),
                ..self.template.clone()
            };
            if recipe.has(Feature::OddCallIds) {
                step.give_odd_ids(number);
            }
        }
        if let (Some(reason), Some(last)) = (self.ending, steps.last_mut()) {
            last.reply.ending = match reason.as_str() {
                "MAX_TOKENS" => Ending::Length,
                _ => Ending::BlockedReply,
            };
            last.reply.finish_reason = Some(reason);
        }
        let mut conversation = self.conversation;
        if !recipe.has(Feature::NoTool) {
            conversation.tool = Some(self.tool.into());
        }
        if recipe.has(Feature::ModelFirst) {
            let greeting = vec![Part::Text("How can I help?".into())];
            conversation
                .turns
                .insert(0, Turn::new(Role::Model, greeting));
        }
        Script {
            conversation,
            steps,
        }
    }

    fn all_steps(&mut self) -> Vec<Step> {
        let mut steps = std::mem::take(&mut self.steps);
        let mut data = std::mem::take(&mut self.data);
        if !data.reply.parts.is_empty() || !data.fields.is_empty() {
            if !data.has_calls() {
                data.call(Call::new("take_screenshot", json!({})));
            }
            steps.push(data);
        }
        let mut closing = Step::default();
        closing.reply.parts = std::mem::take(&mut self.closing);
        if !matches!(closing.reply.parts.last(), Some(Says::Text(_))) {
            closing.reply.parts.push(Says::Text("Done.".into()));
        }
        steps.push(closing);
        steps
    }
}

fn add_numbered(fields: &mut Object, name: &str, value: Value) {
    let key = match fields.len() {
        0 => name.to_owned(),
        count => format!("{name}{count}"),
    };
    fields.insert(key, value);
}

fn set_cut(delivery: &mut Delivery, cut: Cut) {
    match cut {
        Cut::Pieces(chars) => delivery.piece_chars = Some(chars),
        Cut::Writes(bytes) => delivery.write_bytes = Some(bytes),
        Cut::OneWrite => delivery.write_bytes = Some(usize::MAX),
        Cut::OneEvent => delivery.one_event = true,
        Cut::EmptyEvents => delivery.empty_events = true,
        Cut::CrLf => delivery.line_end = Some("\r\n".into()),
        Cut::Cr => delivery.line_end = Some("\r".into()),
        Cut::AsciiOnly => delivery.ascii_only = true,
        Cut::Comments => delivery.comments = true,
        Cut::NoSpace => delivery.no_space = true,
        Cut::SeveralLines => delivery.several_lines = true,
    }
}
