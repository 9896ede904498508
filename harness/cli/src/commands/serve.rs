//! `loopproof mock` and `loopproof site`: each serves until it is interrupted.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use loopproof_mock_server::faults::{self, Planted};
use loopproof_mock_server::{Config, DEFAULT_KEY, DEFAULT_MODEL, Mock, Script};
use loopproof_reports::text::suggestion;
use loopproof_suites::catalogue::all_faults;
use loopproof_test_site::Site;

use crate::args::{MockArgs, SiteArgs};
use crate::exit::{Exit, on_interrupt};
use crate::output::show;

/// The mock may serve for days, so its journal of requests is kept small.
const JOURNAL_BYTES: usize = 2 * 1024 * 1024;

pub async fn mock(args: MockArgs) -> Result<Exit> {
    if args.list_faults {
        list_faults();
        return Ok(Exit::Passed);
    }
    // A key of the user's own is not printed.
    let shown_key = if args.key == DEFAULT_KEY {
        DEFAULT_KEY
    } else {
        "as given"
    };
    let faults = args.faults.iter().map(|name| parse_fault(name));
    let config = Config {
        faults: faults.collect::<Result<_>>()?,
        key: args.key,
        forward: args.forward,
        miss_rate: args.miss_rate,
        latency: Duration::from_millis(args.latency_ms.into()),
        seed: args.seed,
        journal_bytes: JOURNAL_BYTES,
        http_control: true,
        ..Config::default()
    };
    let script = args.script.as_deref().map(read_script).transpose()?;
    let interrupt = on_interrupt()?;
    let mock = Mock::start(args.listen, config)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    if let Some(script) = script {
        mock.set_script(script);
    }
    show(&format!(
        "The mock is at {} (key {shown_key}, model {DEFAULT_MODEL})",
        mock.url()
    ));
    interrupt.cancelled().await;
    Ok(Exit::Interrupted)
}

fn read_script(path: &Path) -> Result<Script> {
    let name = path.display();
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
    let script = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    script.with_context(|| format!("{name} is not a script"))
}

fn list_faults() {
    for fault in faults::faults() {
        show(&format!("{:34} {}", fault.name, fault.about));
    }
    for variation in faults::variations() {
        show(&format!(
            "{:34} harmless: {}",
            variation.name, variation.about
        ));
    }
}

fn parse_fault(name: &str) -> Result<Planted> {
    name.parse().map_err(|why| {
        let hint = suggestion(name, all_faults().map(|fault| fault.name));
        anyhow!("{why}{hint} (--list-faults shows them)")
    })
}

pub async fn site(args: SiteArgs) -> Result<Exit> {
    let interrupt = on_interrupt()?;
    let site = Site::start_with_controls(args.listen, args.seed)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    show(&format!(
        "The site is at {} (order {} is the wanted one; \
         GET /_site/state, POST /_site/reset?seed=N)",
        site.url(),
        site.wanted()
    ));
    interrupt.cancelled().await;
    Ok(Exit::Interrupted)
}
