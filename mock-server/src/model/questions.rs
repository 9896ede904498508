//! Answers an ordinary question with a call, if a declared function is about the same thing.

use serde_json::{Map, Value, json};

use crate::conversation::{Ask, Call, Function, Role, ToolChoice};

/// Shorter words, and these, say nothing about a subject.
const SHORTEST_SUBJECT: usize = 4;
const EMPTY_WORDS: [&str; 12] = [
    "what", "which", "when", "where", "that", "this", "with", "from", "your", "given", "current",
    "returns",
];
/// The thing that a question is about often follows one of these.
const PREPOSITIONS: [&str; 5] = [" in ", " for ", " of ", " at ", " about "];

/// `None` unless the user has just asked a question, or demanded a call.
pub fn call_for(ask: &Ask) -> Option<Call> {
    let turn = ask.turns.last()?;
    let is_demanded = ask.tool_choice == ToolChoice::Forced && ask.tool.is_none();
    let is_asked = ask.tool_choice != ToolChoice::Forbidden && turn.text.contains('?');
    if turn.role != Role::User || !turn.results.is_empty() || !(is_asked || is_demanded) {
        return None;
    }
    let asked_about = subjects(&turn.text);
    let overlap = |function: &Function| {
        let own = subjects(&format!("{} {}", function.name, function.description));
        own.iter().filter(|word| asked_about.contains(word)).count()
    };
    let function = ask.functions.iter().rev().max_by_key(|it| overlap(it))?;
    (is_demanded || overlap(function) > 0)
        .then(|| Call::new(&function.name, arguments(function, &turn.text)))
}

fn subjects(text: &str) -> Vec<String> {
    let mut subjects = Vec::new();
    for word in text
        .to_lowercase()
        .split(|letter: char| !letter.is_alphabetic())
    {
        if word.len() >= SHORTEST_SUBJECT && !EMPTY_WORDS.contains(&word) {
            subjects.push(word.trim_end_matches('s').to_owned());
        }
    }
    subjects
}

/// The first parameter and each required one get a value of the right type.
fn arguments(function: &Function, question: &str) -> Value {
    let mut arguments = Map::new();
    for (position, (name, schema)) in function.parameters.iter().enumerate() {
        if position == 0 || function.required.contains(name) {
            arguments.insert(name.clone(), value_for(schema, question));
        }
    }
    arguments.into()
}

fn value_for(schema: &Value, question: &str) -> Value {
    if let Some(first) = schema["enum"].get(0) {
        return first.clone();
    }
    match schema["type"].as_str().map(str::to_lowercase).as_deref() {
        Some("integer" | "number") => {
            let mut words = question.split(|letter: char| !letter.is_ascii_digit());
            json!(words.find_map(|word| word.parse::<u32>().ok()).unwrap_or(1))
        }
        Some("boolean") => json!(false),
        Some("array") => json!([]),
        Some("object") => json!({}),
        _ => object_of(question).into(),
    }
}

/// "Paris" in "What is the weather in Paris?", and the whole question if it has no such part.
fn object_of(question: &str) -> &str {
    let sentence = question.split('?').next().unwrap_or(question);
    let ends = PREPOSITIONS.map(|word| sentence.rfind(word).map(|start| start + word.len()));
    sentence[ends.into_iter().flatten().max().unwrap_or(0)..].trim()
}
