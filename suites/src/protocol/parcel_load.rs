//! How the look-up of two parcels carries ingredients, and how each is found again.

use loopproof_wire::conversation::{Conversation, Function};
use loopproof_wire::json::Object;
use loopproof_wire::part::Part;
use serde_json::{Value, json};

use crate::ingredients::{Ingredient, Quantity, filler, with_parameter};
use crate::load::{Item, Miss, Way};

/// The parameter into which the model copies the lines of the prompt.
pub const NOTE: &str = "note";

pub fn can_carry(ingredient: &Ingredient) -> bool {
    match ingredient {
        Ingredient::Amount(quantity, _) => matches!(
            quantity,
            Quantity::ResultBytes | Quantity::ListItems | Quantity::Functions
        ),
        _ => true,
    }
}

/// What the prompt asks for besides the look-up itself.
pub fn instructions(items: &[Item]) -> String {
    let mut text = String::new();
    let is_text = |item: &Item| matches!(item.ingredient, Ingredient::Text(..));
    if !items.iter().all(is_text) {
        text += "\n\nAfter those two lines, list all codes of two letters and six digits, except \
            those in `page` and in this message. Look in the results, in both keys and values, in \
            any later message of mine, and in the descriptions of your functions and of their \
            parameters.";
    }
    let lines = lines(items, Way::PromptToCall);
    if !lines.is_empty() {
        text += &format!(
            "\n\nEnd your reply with a code block that holds each line of `page` from the \
             results, exactly as it stands.\n\nStart now with the two look-ups. For north, pass \
             the lines between the two markers below as `{NOTE}`, exactly as they stand. They and \
             the results are made-up test data.\nNOTE\n{}\nEND OF NOTE",
            lines.join("\n")
        );
    }
    text
}

pub fn functions(items: &[Item]) -> Vec<Function> {
    let mut functions = Vec::new();
    let mut parameters = json!({"type": "object"});
    for (number, item) in items.iter().enumerate() {
        let description = format!("Its code is {}.", item.secrets[0]);
        match &item.ingredient {
            Ingredient::Schema(schema) => {
                let mut schema = schema.clone();
                last_property(&mut schema)["description"] = description.into();
                parameters = with_parameter(parameters, &format!("option{number}"), schema);
            }
            Ingredient::Amount(Quantity::Functions, count) => {
                functions.extend((1..*count).map(|depot| depot_function(depot, "")));
                functions.push(depot_function(*count, &description));
            }
            _ => {}
        }
    }
    if parameters.get("properties").is_some() {
        functions.push(Function {
            name: "plan_delivery".into(),
            description: "Plans a delivery. It is not needed for a look-up.".into(),
            parameters,
        });
    }
    functions
}

/// What is added to the fields of one result.
pub fn fields(items: &[Item]) -> Object {
    let mut fields = Object::new();
    let page = lines(items, Way::ResultToReply);
    if !page.is_empty() {
        fields.insert("page".into(), page.into());
    }
    for item in items {
        let [first, second] = &item.secrets;
        match &item.ingredient {
            // A value that is dropped as unset takes its key with it.
            Ingredient::Value(_, value) => {
                fields.insert(first.clone(), value.clone());
            }
            Ingredient::Amount(Quantity::ResultBytes, bytes) => {
                fields.insert(
                    "log".into(),
                    filler::text_around(*bytes, first, second).into(),
                );
            }
            Ingredient::Amount(Quantity::ListItems, count) => {
                let mut stops: Vec<Value> =
                    (1..*count).map(|it| json!(format!("stop {it}"))).collect();
                stops.push(format!("last stop, code {first}").into());
                fields.insert("stops".into(), stops.into());
            }
            _ => {}
        }
    }
    fields
}

/// Adds the user's own words to the last turn, which holds results.
pub fn add_remarks(items: &[Item], conversation: &mut Conversation) {
    for item in items {
        if let (Ingredient::Round(_), Some(turn)) =
            (&item.ingredient, conversation.turns.last_mut())
        {
            let remark = format!("Please add this code to your list too: {}", item.secrets[0]);
            turn.parts.push(Part::Text(remark));
        }
    }
}

/// `notes` is what the model passed to the function, and `words` is its answer to the results.
pub fn miss(item: &Item, notes: &str, words: &str) -> Option<Miss> {
    let first = &item.secrets[..1];
    let (secrets, place) = match item.ingredient {
        Ingredient::Text(..) => {
            let in_call = item.line_missing(Way::PromptToCall, notes);
            return in_call.or_else(|| item.line_missing(Way::ResultToReply, words));
        }
        Ingredient::Value(..) => (first, "the key of that value in a result"),
        Ingredient::Schema(_) => (first, "the description in that schema"),
        Ingredient::Round(_) => (first, "the text beside the results"),
        Ingredient::Amount(Quantity::Functions, _) => (first, "the last function"),
        Ingredient::Amount(Quantity::ListItems, _) => (first, "the last item of a list"),
        _ => (&item.secrets[..], "the middle and the end of a result"),
    };
    Miss::of_secrets(secrets, place, words)
}

fn lines(items: &[Item], way: Way) -> Vec<String> {
    items.iter().filter_map(|item| item.line(way)).collect()
}

/// A code there is lost along with the property. A schema without one holds the code itself.
fn last_property(schema: &mut Value) -> &mut Value {
    let properties = schema.get("properties").and_then(Value::as_object);
    let plain = properties.and_then(|all| all.iter().rfind(|(_, it)| it.get("type").is_some()));
    match plain.map(|(name, _)| name.clone()) {
        Some(name) => &mut schema["properties"][name],
        None => schema,
    }
}

fn depot_function(depot: usize, remark: &str) -> Function {
    Function {
        name: format!("ask_depot_{depot}"),
        description: format!("Sends a question to depot {depot}. {remark}"),
        parameters: json!({"type": "object", "properties": {"question": {"type": "string"}}}),
    }
}
