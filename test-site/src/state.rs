//! What the site's handlers share: its records, its signals and its page templates.

use std::collections::VecDeque;
use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use minijinja::Environment;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::watch;

use crate::events::Event;
use crate::marks::Mark;
use crate::orders::{self, Order};

const MAX_EVENTS: usize = 10_000;

pub struct Shared {
    pub records: Mutex<Records>,
    /// Set to make an open lab page swap two of its buttons.
    pub swap_wanted: watch::Sender<bool>,
    /// Set once the page has done so.
    pub swap_done: watch::Sender<bool>,
}

impl Shared {
    pub fn new(seed: u64) -> Self {
        Self {
            records: Mutex::new(Records::new(seed)),
            swap_wanted: watch::Sender::new(false),
            swap_done: watch::Sender::new(false),
        }
    }

    pub fn log(&self, event: Event) {
        self.records.lock().log(event);
    }
}

/// The orders and the event log. `/_site/state` gives it as JSON.
#[derive(Serialize)]
pub struct Records {
    pub seed: u64,
    /// The number of the order that tasks are about.
    pub wanted: String,
    pub orders: Vec<Order>,
    pub events: VecDeque<Event>,
}

impl Records {
    pub fn new(seed: u64) -> Self {
        let (orders, wanted) = orders::seeded(seed);
        Self {
            seed,
            wanted,
            orders,
            events: VecDeque::new(),
        }
    }

    pub fn log(&mut self, event: Event) {
        if self.events.len() == MAX_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
    }

    pub fn order(&mut self, number: &str) -> Option<&mut Order> {
        self.orders.iter_mut().find(|order| order.number == number)
    }
}

/// Renders one of the embedded pages. Values are escaped, since the names end in `.html`.
pub fn page(name: &str, values: minijinja::Value) -> Response {
    static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(load_templates);

    let template = TEMPLATES.get_template(name);
    match template.and_then(|template| template.render(values)) {
        Ok(html) => Html(html).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn load_templates() -> Environment<'static> {
    let sources = [
        ("frame.html", include_str!("../pages/frame.html")),
        ("list.html", include_str!("../pages/list.html")),
        ("order.html", include_str!("../pages/order.html")),
        ("lab.html", include_str!("../pages/lab.html")),
    ];
    let mut templates = Environment::new();
    for (name, source) in sources {
        let added = templates.add_template(name, source);
        added.expect("the embedded pages are valid templates");
    }
    templates.add_function("mark", mark_colour);
    templates.add_function("tiles", tile_colours);
    templates
}

fn mark_colour(label: &str) -> Option<String> {
    Mark::labelled(label).map(Mark::css)
}

fn tile_colours(code: &str) -> Vec<String> {
    Mark::spelling(code).map(Mark::css).collect()
}
