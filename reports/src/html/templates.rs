//! Fills in the pages. Every value is escaped unless a template says otherwise.

use minijinja::value::ViaDeserialize;
use minijinja::{Environment, HtmlEscape, Value};

use crate::check::Finding;
use crate::episode::SiteRequest;
use crate::rate::Rate;
use crate::render::RenderError;
use crate::summary;
use crate::text::printable;

const SOURCES: [(&str, &str); 9] = [
    ("frame.html", include_str!("../../templates/frame.html")),
    ("report.html", include_str!("../../templates/report.html")),
    ("finding.html", include_str!("../../templates/finding.html")),
    ("checks.html", include_str!("../../templates/checks.html")),
    ("legend.html", include_str!("../../templates/legend.html")),
    ("parts.html", include_str!("../../templates/parts.html")),
    ("compare.html", include_str!("../../templates/compare.html")),
    ("report.css", include_str!("../../templates/report.css")),
    ("report.js", include_str!("../../templates/report.js")),
];

pub fn fill_template(name: &str, values: Value) -> Result<String, RenderError> {
    let filled = templates().and_then(|all| all.get_template(name)?.render(values));
    filled.map_err(RenderError::Html)
}

fn templates() -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    // A line that holds only a template tag leaves nothing in the page.
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    for (name, source) in SOURCES {
        templates.add_template(name, source)?;
    }
    templates.add_filter("rows", |finding: ViaDeserialize<Finding>| {
        Value::from_serialize(summary::finding_rows(&finding))
    });
    templates.add_filter("rate", |rate: ViaDeserialize<Rate>| rate.to_string());
    templates.add_filter("request", |it: ViaDeserialize<SiteRequest>| it.to_string());
    templates.add_filter("json", |value: ViaDeserialize<serde_json::Value>| {
        format!("{:#}", *value)
    });
    templates.add_filter("prose", prose);
    templates.add_filter("verbatim", verbatim);
    Ok(templates)
}

/// Sets what stands between backticks as code.
fn prose(text: &str) -> Value {
    let text = printable(text);
    let pieces: Vec<&str> = text.split('`').collect();
    let mut html = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        let piece = HtmlEscape(piece);
        html += &match (index % 2 == 1, index + 1 < pieces.len()) {
            (true, true) => format!("<code>{piece}</code>"),
            (true, false) => format!("`{piece}"),
            (false, _) => piece.to_string(),
        };
    }
    Value::from_safe_string(html)
}

/// For text between tags, where quotes and slashes need no escape. JSON and base64 are full of them.
fn verbatim(text: &str) -> Value {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
    Value::from_safe_string(escaped)
}
