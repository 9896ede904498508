//! Builds the model of a body as a decoder walks through it.

use serde_json::Value;

use crate::conversation::{
    Choice, Conversation, Decoded, Place, Reply, Request, Role, SourcePaths, Turn, Usage,
};
use crate::json::{Field, JsonPath, LeftoverKind, Object, Reader};
use crate::part::{BadArguments, Image, Part, Signature, ToolCall, ToolResult, split_id};

/// The settings of style, speed and cost that have the same name in every dialect.
const SAMPLING: &[&str] = &[
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "presence_penalty",
    "frequency_penalty",
];

/// The name under which the only functions that may be called are compared.
pub const ALLOWED_FUNCTIONS: &str = "allowed_function_names";

#[derive(Default)]
pub struct Decoding {
    pub conversation: Conversation,
    pub paths: SourcePaths,
    part_count: usize,
    bad_arguments: Option<BadArguments>,
}

/// A result whose text and images are still being read.
#[derive(Default)]
pub struct ResultDraft {
    result: ToolResult,
    fields_path: Option<JsonPath>,
    image_paths: Vec<JsonPath>,
}

impl Decoding {
    /// Parts of one role that follow one another make one turn, however the body groups them.
    pub fn add(&mut self, role: Role, part: Part, path: &JsonPath) {
        self.paths.note(Place::Part(self.part_count), path);
        self.part_count += 1;
        match self.conversation.turns.last_mut() {
            Some(turn) if turn.role == role => turn.parts.push(part),
            _ => self.conversation.turns.push(Turn::new(role, vec![part])),
        }
    }

    pub fn add_text(&mut self, role: Role, field: &Field) {
        if let Some(text) = field.take_filled() {
            self.add(role, Part::Text(text), field.path());
        }
    }

    pub fn add_thought(&mut self, field: &Field) {
        if let Some(text) = field.take_filled() {
            self.add(Role::Model, Part::Thought(text), field.path());
        }
    }

    pub fn add_signature(&mut self, field: &Field) {
        if let Some(text) = field.take_filled() {
            self.add(Role::Model, Part::Signature(Signature(text)), field.path());
        }
    }

    pub fn add_system(&mut self, field: &Field) {
        if let Some(text) = field.take_filled() {
            self.paths.note(Place::System, field.path());
            self.conversation
                .system
                .get_or_insert_default()
                .push_str(&text);
        }
    }

    /// `holder` has the call's name, and `arguments` is one of its fields.
    pub fn add_call(&mut self, id: &Field, holder: &Field, arguments: &Field) {
        let mut call = ToolCall {
            id: id.take_filled(),
            name: holder.get("name").take_filled().unwrap_or_default(),
            args: Object::new(),
            path: arguments.path().clone(),
        };
        match ToolCall::read_arguments(arguments.peek(), arguments.path()) {
            Ok(args) => {
                arguments.take();
                call.args = args;
            }
            // They stay as a leftover, which is how a request shows them.
            Err(error) => self.bad_arguments = Some(error),
        }
        let (_, signature) = call.id.as_deref().map(split_id).unwrap_or_default();
        self.add(Role::Model, Part::Call(call), holder.path());
        if let Some(signature) = signature {
            self.add(Role::Model, Part::Signature(signature), id.path());
        }
    }

    pub fn add_result(&mut self, draft: ResultDraft, path: &JsonPath) {
        let part = self.part_count;
        let fields_path = draft.fields_path.as_ref().unwrap_or(path);
        self.paths.note(Place::ResultFields(part), fields_path);
        for (image, image_path) in draft.image_paths.iter().enumerate() {
            self.paths
                .note(Place::ResultImage { part, image }, image_path);
        }
        self.add(Role::User, Part::Result(draft.result), path);
    }

    /// The name of the call with this id in the model's latest turn.
    pub fn name_of_call(&self, id: &Field) -> Option<String> {
        let id = id.peek().as_str()?;
        let turns = &self.conversation.turns;
        let turn = turns.iter().rfind(|turn| turn.role == Role::Model)?;
        let call = turn.calls().find(|call| call.id.as_deref() == Some(id))?;
        Some(call.name.clone())
    }

    /// `forced` is the dialect's word for a call that must come.
    pub fn read_choice(&mut self, field: &Field, forced: &str) {
        let word = crate::json::text(field.peek()).to_lowercase();
        self.conversation.options.choice = match word.as_str() {
            "auto" => None,
            "none" => Some(Choice::Forbidden),
            word if word == forced => Some(Choice::Forced),
            _ => return,
        };
        field.take();
        self.paths.note(Place::Choice, field.path());
    }

    /// Reads a choice that forces a call of one function, whose `name` is given.
    pub fn read_named_choice(&mut self, choice: &Field, name: &Field) {
        if name.is_present() && choice.get("type").take_if("function") {
            self.conversation.options.choice = Some(Choice::Forced);
            self.paths.note(Place::Choice, choice.path());
            name.leave_as(LeftoverKind::Content, ALLOWED_FUNCTIONS);
        }
    }

    pub fn read_output_limit(&mut self, field: &Field) {
        if let Some(limit) = field.take_whole() {
            self.conversation.options.max_output_tokens = Some(limit);
            self.paths.note(Place::OutputLimit, field.path());
        }
    }

    /// Reads what a dialect that stores its turns says about that.
    pub fn read_chaining(&mut self, previous_id: &Field, store: &Field) -> Option<String> {
        // Storing is the default.
        if !store.take_if(true) {
            store.leave_as(LeftoverKind::Bookkeeping, "store");
        }
        self.paths.note(Place::PreviousId, previous_id.path());
        previous_id.take_filled()
    }

    pub fn into_request(
        self,
        reader: &Reader,
        model: Option<String>,
        previous_id: Option<String>,
    ) -> Decoded<Request> {
        let request = Request {
            model,
            previous_id,
            conversation: self.conversation,
        };
        Decoded {
            value: request,
            paths: self.paths,
            leftovers: reader.leftovers(),
        }
    }

    /// Puts the parts that were read into `reply`.
    pub fn into_reply(
        self,
        reader: &Reader,
        mut reply: Reply,
    ) -> Result<Decoded<Reply>, BadArguments> {
        if let Some(error) = self.bad_arguments {
            return Err(error);
        }
        for turn in self.conversation.turns {
            reply.turn.parts.extend(turn.parts);
        }
        Ok(Decoded {
            value: reply,
            paths: self.paths,
            leftovers: reader.leftovers(),
        })
    }
}

impl ResultDraft {
    pub fn new(call_id: &Field, name: Option<String>) -> Self {
        let mut draft = Self::default();
        draft.result.call_id = call_id.take_filled();
        draft.result.name = name;
        draft
    }

    /// Takes an object, or a string. A string that is not a JSON object is one field, `content`.
    pub fn add_fields(&mut self, field: &Field) {
        let fields = match field.peek() {
            Value::Object(fields) => fields.clone(),
            Value::String(text) => match serde_json::from_str(text) {
                Ok(fields) => fields,
                Err(_) => Object::from_iter([("content".to_owned(), text.as_str().into())]),
            },
            _ => return,
        };
        // A second value for a key must not hide the first, so its block stays as a leftover.
        if fields
            .keys()
            .any(|key| self.result.fields.contains_key(key))
        {
            return;
        }
        field.take();
        self.result.fields.extend(fields);
        self.fields_path.get_or_insert_with(|| field.path().clone());
    }

    pub fn add_image(&mut self, image: Image, path: &JsonPath) {
        self.result.images.push(image);
        self.image_paths.push(path.clone());
    }
}

/// An image as Gemini's dialects write it: an object with `mime_type` and `data`.
pub fn read_blob(blob: &Field) -> Option<Image> {
    let data = blob.get("data").take_text()?;
    let media_type = blob.get("mime_type").take_text().unwrap_or_default();
    Some(Image::from_base64(media_type, data))
}

pub fn leave_sampling(settings: &Field) {
    settings.leave(LeftoverKind::Tuning, SAMPLING);
}

/// How closely the model looks at an image.
pub fn leave_resolution(level: &Field) {
    level.leave_as(LeftoverKind::Tuning, "media_resolution");
}

/// Adds up the counts under the given keys. `None` if there are no counts at all.
pub fn read_usage(usage: &Field, input: &[&str], output: &[&str], total: &str) -> Option<Usage> {
    usage.leave_as(LeftoverKind::Bookkeeping, "usage");
    let mut counts = Usage::default();
    for key in input {
        let count = usage.get(key).take_whole().unwrap_or(0);
        counts.input = counts.input.saturating_add(count);
    }
    // Dialects count output differently, so it is left to be compared within its dialect.
    for key in output {
        let count = crate::json::whole(usage.get(key).peek()).unwrap_or(0);
        counts.output = counts.output.saturating_add(count);
    }
    counts.total = usage.get(total).take_whole().unwrap_or(0);
    (counts != Usage::default()).then_some(counts)
}
