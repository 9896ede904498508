//! One self-contained page: no script and no network.

use std::collections::BTreeMap;

use minijinja::value::ViaDeserialize;
use minijinja::{Environment, Value, context};
use serde::Serialize;

use crate::causes::causes;
use crate::check::Finding;
use crate::episode::Episode;
use crate::rate::Rate;
use crate::record::{Run, Target};
use crate::render::RenderError;
use crate::scope::scope;
use crate::summary;

/// Near the start of the page, where it shows who wrote the file.
pub const GENERATOR_TAG: &str = r#"<meta name="generator" content="loopproof">"#;

#[derive(Serialize)]
struct Picture {
    viewport: [u32; 2],
    base64: Value,
}

/// `evidence` gives the bytes of a file under `evidence/`, if it is there.
pub fn render(
    run: &Run,
    evidence: impl Fn(&str) -> Option<Vec<u8>>,
) -> Result<String, RenderError> {
    let matrix: Vec<_> = run.targets.iter().map(summary::cells).collect();
    let values = context! {
        run,
        matrix,
        scope => scope(run),
        causes => causes(run),
        not_checked => summary::not_checked(run),
        totals => summary::totals(run),
        pictures => pictures(run, evidence),
    };
    fill_template(values).map_err(RenderError::Html)
}

fn fill_template(values: Value) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    // A line that holds only a template tag leaves nothing in the page.
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.add_template("report.html", include_str!("../templates/report.html"))?;
    templates.add_template("parts.html", include_str!("../templates/parts.html"))?;
    templates.add_template("report.css", include_str!("../templates/report.css"))?;
    templates.add_filter("rows", |finding: ViaDeserialize<Finding>| {
        Value::from_serialize(summary::finding_rows(&finding))
    });
    templates.add_filter("rate", |rate: ViaDeserialize<Rate>| rate.to_string());
    templates.add_filter("json", |value: ViaDeserialize<serde_json::Value>| {
        format!("{:#}", *value)
    });
    templates.get_template("report.html")?.render(values)
}

/// Each picture by its name, so that it is embedded once however many steps show it.
fn pictures(run: &Run, evidence: impl Fn(&str) -> Option<Vec<u8>>) -> BTreeMap<&str, Picture> {
    let mut pictures = BTreeMap::new();
    for check in run.targets.iter().flat_map(Target::checks) {
        let Some(episode) = &check.episode else {
            continue;
        };
        for name in screenshots(episode) {
            if pictures.contains_key(name) {
                continue;
            }
            // A record can be rendered without its evidence. Its pictures are then blank.
            let bytes = evidence(name).unwrap_or_default();
            let picture = Picture {
                viewport: episode.viewport,
                base64: Value::from_safe_string(base64_simd::STANDARD.encode_to_string(bytes)),
            };
            pictures.insert(name, picture);
        }
    }
    pictures
}

fn screenshots(episode: &Episode) -> impl Iterator<Item = &str> {
    let steps = episode.steps.iter();
    let before_steps = steps.filter_map(|step| step.screenshot.as_deref());
    before_steps.chain(episode.last_screenshot.as_deref())
}
