//! `loopproof mock` and `loopproof site`.

use std::net::SocketAddr;
use std::time::Duration;

use loopproof_mock_server::faults::{self, Fault};
use loopproof_mock_server::{Config, DEFAULT_KEY, DEFAULT_MODEL, Mock};
use loopproof_reports::text::suggestion;
use loopproof_suites::catalogue::all_faults;
use loopproof_test_site::Site;

use crate::args::MockArgs;
use crate::exit::{Ended, Exit, on_interrupt};
use crate::output::show;

const JOURNAL_BYTES: usize = 2 << 20;

pub async fn mock(args: MockArgs) -> Ended {
    if args.list_faults {
        let line = |fault: &Fault, note: &str| format!("{:34} {note}{}\n", fault.name, fault.about);
        show(
            &faults::faults()
                .map(|fault| line(fault, ""))
                .chain(faults::variations().map(|fault| line(fault, "harmless: ")))
                .collect::<String>(),
        );
        return Ok(Exit::Passed);
    }
    let plant = |name: &String| {
        name.parse().map_err(|why| {
            format!(
                "{why}{} (--list-faults shows them)",
                suggestion(name, all_faults().map(|fault| fault.name))
            )
        })
    };
    let key = if args.key == DEFAULT_KEY {
        DEFAULT_KEY
    } else {
        "as given"
    };
    let config = Config {
        faults: args.faults.iter().map(plant).collect::<Result<_, _>>()?,
        key: args.key,
        forward: args.forward,
        miss_rate: args.miss_rate,
        latency: Duration::from_millis(args.latency_ms.into()),
        seed: args.seed,
        journal_bytes: JOURNAL_BYTES,
        http_control: true,
        ..Config::default()
    };
    let interrupt = on_interrupt()?;
    let mock = Mock::start(args.listen, config)
        .await
        .map_err(|error| format!("cannot listen on {}: {error}", args.listen))?;
    show(&format!(
        "The mock is at {} (key {key}, model {DEFAULT_MODEL})",
        mock.url()
    ));
    interrupt.cancelled().await;
    Ok(Exit::Interrupted)
}

pub async fn site(listen: SocketAddr, seed: u64) -> Ended {
    let interrupt = on_interrupt()?;
    let site = Site::start_with_controls(listen, seed)
        .await
        .map_err(|error| format!("cannot listen on {listen}: {error}"))?;
    show(&format!(
        "The site is at {} (order {} is the wanted one; GET /_site/state, POST /_site/reset?seed=N)",
        site.url(),
        site.wanted()
    ));
    interrupt.cancelled().await;
    Ok(Exit::Interrupted)
}
