//! A model's reply, in no dialect.

use serde_json::{Map, Value};

use crate::conversation::ModelTurn;
use crate::json;

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// The name that the endpoint gives for the model that answered.
    pub model: Option<String>,
    pub text: String,
    pub calls: Vec<Call>,
    pub ending: Ending,
    /// The finish reason or status, as the wire has it.
    pub reason: String,
    pub usage: Option<Usage>,
    pub turn: ModelTurn,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub id: Option<String>,
    pub name: String,
    pub args: Map<String, Value>,
    /// The JSON path of the arguments in the reply.
    pub path: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    /// The model ended its turn, with calls or without.
    #[default]
    Normal,
    Truncated,
    Blocked,
    /// A malformed call, or any ending that we do not know.
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    /// With thinking, where the endpoint reports that.
    pub output: u64,
    pub total: u64,
}

impl Usage {
    /// `None` if there are no counts at all.
    pub(crate) fn of(input: &[&Value], output: &[&Value], total: &Value) -> Option<Self> {
        let sum = |counts: &[&Value]| {
            counts
                .iter()
                .filter_map(|count| json::whole(count))
                .fold(0, u64::saturating_add)
        };
        Some(Self {
            input: sum(input),
            output: sum(output),
            total: sum(&[total]),
        })
        .filter(|usage| *usage != Self::default())
    }

    /// What to count against a budget, even if the figures disagree.
    pub fn spent(&self) -> u64 {
        self.total.max(self.input.saturating_add(self.output))
    }
}

impl Call {
    /// `args` is an object, JSON in a string, or absent.
    pub fn read(id: &Value, name: &Value, args: &Value, path: String) -> Result<Self, String> {
        let args = match args {
            Value::Object(args) => args.clone(),
            empty if json::is_empty(empty) => Map::new(),
            Value::String(text) => serde_json::from_str(text)
                .map_err(|_| format!("{path} is not a JSON object: {text}"))?,
            other => return Err(format!("{path} is not a JSON object: {other}")),
        };
        Ok(Self {
            id: json::filled(id),
            name: json::text(name).into(),
            args,
            path,
        })
    }

    pub fn safety_decision(&self) -> Option<&Value> {
        self.args.get("safety_decision")
    }
}
