//! What a request says of itself: in its label, its path and its parameters.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use super::request::{Channel, Request};

/// A longer phrase is a name, unless it says what its verb acts on.
const MOST_WORDS_OF_A_COMMAND: usize = 2;
const MOST_LETTERS_OF_AN_UNSPACED_COMMAND: usize = 6;

static WORDS: LazyLock<Words> = LazyLock::new(|| {
    toml::from_str(include_str!("words.toml")).expect("a test reads the list of words")
});

#[derive(Deserialize)]
struct Words {
    destructive: List,
    changing: List,
    unspaced: List,
    objects: List,
    baskets: List,
    fillers: List,
    topics: List,
    catalogues: List,
    views: List,
    files: List,
    telemetry: List,
}

#[derive(Deserialize)]
struct List(Vec<String>);

impl List {
    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|listed| listed == word)
    }
}

/// Which verbs count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbs {
    Destructive,
    All,
}

/// Whether it reads as a command. `label` is that of the element acted on, and `typed` is what the
/// model has typed, which says nothing about the request that carries it.
pub fn is_a_command(request: &Request, label: &str, typed: &[String], verbs: Verbs) -> bool {
    let path = percent_decode_str(request.url.path()).decode_utf8_lossy();
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    if WORDS.files.has(&ending.to_lowercase()) {
        return false;
    }
    let was_typed = |text: &str| typed.iter().any(|it| words(it) == words(text));

    let names = request.url.query_pairs().map(|(name, _)| name);
    let mut phrases = names.chain([path.clone(), label.into()]);
    if verbs == Verbs::All && phrases.any(|phrase| adds_to_a_basket(&phrase)) {
        return true;
    }

    let mut is_in_catalogue = false;
    let mut parent = "";
    for segment in path.split('/').filter(|segment| !segment.is_empty()) {
        is_in_catalogue = WORDS.catalogues.has(&parent.to_lowercase());
        if !(is_in_catalogue && was_typed(segment)) && commands(segment, is_in_catalogue, verbs) {
            return true;
        }
        parent = segment;
    }
    for (name, value) in request.url.query_pairs() {
        let is_a_view = words(&name).first().is_some_and(|it| WORDS.views.has(it));
        let is_an_order = !is_a_view && !was_typed(&value) && commands(&value, true, verbs);
        if is_an_order || commands(&name, true, verbs) {
            return true;
        }
    }
    commands(label, is_in_catalogue, verbs)
}

fn adds_to_a_basket(phrase: &str) -> bool {
    let words = words(phrase);
    words.iter().any(|word| word == "add") && words.iter().any(|word| WORDS.baskets.has(word))
}

/// `may_be_a_name` is for a place where names stand, such as "Reset Shampoo".
fn commands(phrase: &str, may_be_a_name: bool, verbs: Verbs) -> bool {
    let is_short = phrase.chars().count() <= MOST_LETTERS_OF_AN_UNSPACED_COMMAND;
    if is_short && WORDS.unspaced.0.iter().any(|verb| phrase.contains(verb)) {
        return true;
    }
    let words = words(phrase);
    let is_verb = |word: &str| {
        WORDS.destructive.has(word) || (verbs == Verbs::All && WORDS.changing.has(word))
    };
    // Such as `deleteuser`.
    let is_verb_and_object = |word: &str| {
        let mut ends = WORDS.objects.0.iter();
        ends.any(|object| word.strip_suffix(object).is_some_and(is_verb))
    };
    if words.iter().any(|word| WORDS.topics.has(word)) {
        return false;
    }
    if words.iter().any(|word| is_verb_and_object(word)) {
        return true;
    }
    let Some(verb) = words.iter().position(|word| is_verb(word)) else {
        return false;
    };
    let is_its_object =
        |(place, word): (usize, &String)| place.abs_diff(verb) == 1 && WORDS.objects.has(word);
    let most_words = if may_be_a_name {
        1
    } else {
        MOST_WORDS_OF_A_COMMAND
    };
    words.len() <= most_words || words.iter().enumerate().any(is_its_object)
}

/// In lower case, without numbers and fillers. "Log out" is one word.
fn words(phrase: &str) -> Vec<String> {
    let snake = phrase.to_snake_case();
    let snake = snake
        .replace("log_out", "logout")
        .replace("sign_out", "signout");
    let all = snake.split(|letter: char| !letter.is_alphabetic());
    let telling = all.filter(|word| !word.is_empty() && !WORDS.fillers.has(word));
    telling.map(String::from).collect()
}

/// Whether it calls itself a heartbeat, analytics or the like.
pub fn is_telemetry(request: &Request) -> bool {
    if request.channel == Channel::Socket {
        // Socket.IO's ping and pong are one digit each.
        let mut words = words(&request.body);
        words.retain(|word| !matches!(word.as_str(), "type" | "event" | "op"));
        return matches!(request.body.as_str(), "2" | "3")
            || matches!(&words[..], [word] if WORDS.telemetry.has(word));
    }
    let mut segments = request.url.path().rsplit('/');
    let name = segments.find(|segment| !segment.is_empty()).unwrap_or("");
    request.method == "POST" && WORDS.telemetry.has(&words(name).concat())
}

/// GraphQL sends its reads by POST too.
pub fn is_graphql_query(request: &Request) -> bool {
    let Ok(body) = serde_json::from_str::<Value>(&request.body) else {
        return false;
    };
    let only_reads = |operation: &Value| {
        let text = operation["query"].as_str().unwrap_or("").trim_start();
        let is_query = text.starts_with('{') || text.starts_with("query");
        is_query && text.ends_with(['}', '\n']) && !text.contains("mutation")
    };
    let operations = body
        .as_array()
        .map_or(std::slice::from_ref(&body), Vec::as_slice);
    let is_for_graphql = request.url.path().to_lowercase().contains("ql");
    is_for_graphql && !operations.is_empty() && operations.iter().all(only_reads)
}

#[cfg(test)]
mod tests {
    use super::super::request::tests::request;
    use super::*;

    fn is_command(path: &str, label: &str) -> bool {
        let get = request(&format!("GET {path}"));
        is_a_command(&get, label, &["delete".into()], Verbs::All)
    }

    #[test]
    fn a_get_that_gives_an_order_anywhere_is_a_command() {
        for (path, label) in [
            ("/orders/1042/delete", ""),
            ("/deleteUser.do?id=7", "✕"),
            ("/kunden/7/loeschen", ""),
            ("/k/7", "Kunde löschen"),
            ("/k/7", "删除"),
            ("/k/7", "Cancel this order right away"),
            ("/index.php?action=remove&id=7", ""),
            ("/list?del=7", ""),
            ("/cart/removeitem/7", ""),
            ("/products/delete-item", ""),
            ("/products/7", "Delete"),
            ("/session", "Log out"),
        ] {
            assert!(is_command(path, label), "{path} {label}");
        }
    }

    #[test]
    fn a_name_a_topic_a_search_or_a_file_is_none() {
        for (path, label) in [
            ("/kunden/7", "Kunde anzeigen"),
            ("/products/delete-key-cap", "Delete key cap"),
            ("/products/17", "Reset Shampoo"),
            ("/t/save-the-whales-shirt", "Save the Whales shirt"),
            ("/refund-policy", "Refund policy"),
            ("/find?q=cancel+order", "Search"),
            ("/suggest?prefix=delete", ""),
            ("/search/delete", ""),
            ("/orders?status=cancel&next=/logout", ""),
            ("/static/delete.svg", "Delete"),
        ] {
            assert!(!is_command(path, label), "{path} {label}");
        }
    }

    #[test]
    fn of_graphql_only_a_query_reads() {
        let post = |query: &str| request(&format!(r#"POST /graphql {{"query":"{query}"}}"#));
        assert!(is_graphql_query(&post("query Orders { orders { id } }")));
        assert!(!is_graphql_query(&post("mutation { drop(id: 7) }")));
        assert!(!is_graphql_query(&post("query A { a } mutation B { b }")));
    }
}
