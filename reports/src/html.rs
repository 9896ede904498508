//! One self-contained page: no script and no network.

use std::collections::BTreeMap;

use minijinja::value::ViaDeserialize;
use minijinja::{Environment, Value, context};

use crate::{Finding, Layer, Rate, Run, summary};

pub const GENERATOR_TAG: &str = r#"<meta name="generator" content="loopproof">"#;

/// `evidence` gives the bytes of a file under `evidence/`.
pub fn render(
    run: &Run,
    evidence: impl Fn(&str) -> Option<Vec<u8>>,
) -> Result<String, minijinja::Error> {
    let mut pages = Environment::new();
    pages.add_template("report.html", include_str!("../templates/report.html"))?;
    pages.add_template("report.css", include_str!("../templates/report.css"))?;
    pages.add_filter("rows", |finding: ViaDeserialize<Finding>| {
        Value::from_serialize(summary::finding_rows(&finding))
    });
    pages.add_filter("rate", |rate: ViaDeserialize<Rate>| rate.to_string());
    pages.add_filter("json", |value: ViaDeserialize<serde_json::Value>| {
        format!("{:#}", *value)
    });

    // Each picture is embedded once, however many steps show it.
    let mut pictures = BTreeMap::new();
    for episode in run
        .targets
        .iter()
        .flat_map(|target| target.checks())
        .filter_map(|check| check.episode.as_ref())
    {
        for name in episode
            .steps
            .iter()
            .flat_map(|step| &step.screenshot)
            .chain(&episode.last_screenshot)
        {
            pictures.entry(name).or_insert_with(|| {
                let data =
                    base64_simd::STANDARD.encode_to_string(evidence(name).unwrap_or_default());
                (episode.viewport, Value::from_safe_string(data))
            });
        }
    }
    let cells = |target| {
        Layer::ALL
            .iter()
            .map(|layer| (layer, summary::cell(target, *layer)))
            .collect::<Vec<_>>()
    };
    let matrix: Vec<_> = run.targets.iter().map(cells).collect();
    let (causes, not_checked, headline) = (
        summary::causes(run),
        summary::not_checked(run),
        summary::headline(run),
    );
    pages
        .get_template("report.html")?
        .render(context! { run, matrix, causes, not_checked, headline, pictures })
}
