//! Runs the suites against a mock with planted faults.
#![allow(dead_code, clippy::unwrap_used)]

use std::net::SocketAddr;

use loopproof_core::address::Address;
use loopproof_core::client::Endpoint;
use loopproof_core::dialect::Dialect;
use loopproof_core::runner::{Selection, Settings};
use loopproof_core::secret::Key;
use loopproof_mock_server::{Config, DEFAULT_KEY, DEFAULT_MODEL, Mock};
use loopproof_reports::{CheckResult, Run, Verdict};
use loopproof_suites::run::{Place, Prepared, Request, Target, new_record};
use loopproof_test_site::server::any_port;

pub const WITHOUT_BROWSER: &[&str] = &["entry", "protocol"];

pub fn endpoint(url: &str) -> Endpoint {
    Endpoint::new(
        Address::parse(url).unwrap(),
        DEFAULT_MODEL,
        Key::new(DEFAULT_KEY).unwrap(),
    )
}

pub fn faulty(faults: &[&str]) -> Config {
    Config {
        faults: faults.iter().map(|name| name.parse().unwrap()).collect(),
        ..Config::default()
    }
}

pub async fn mock(config: Config) -> Mock {
    Mock::start(any_port(), config).await.unwrap()
}

/// A port that nothing listens on, at an address of its own so that no other test takes it meanwhile.
pub fn unused_address() -> SocketAddr {
    let host = if cfg!(target_os = "linux") {
        [127, 1, fastrand::u8(..), fastrand::u8(1..255)]
    } else {
        [127, 0, 0, 1]
    };
    std::net::TcpListener::bind(SocketAddr::from((host, 0)))
        .unwrap()
        .local_addr()
        .unwrap()
}

pub fn settings(only: &[&str]) -> Settings {
    Settings {
        seed: 7,
        selection: Selection {
            only: only.iter().map(|id| id.to_string()).collect(),
            ..Selection::default()
        },
        ..Settings::default()
    }
}

pub fn target(place: Place, dialects: &[Dialect]) -> Target {
    let name = if matches!(place, Place::Reference(_)) {
        "reference"
    } else {
        "relay"
    };
    Target {
        name: name.into(),
        place,
        dialects: dialects.to_vec(),
        command: "loopproof run".into(),
    }
}

pub async fn run(targets: Vec<Target>, settings: Settings) -> Run {
    let request = Request {
        largest_body: 4_000_000,
        ..Request::new(targets, settings)
    };
    let prepared = Prepared::new(loopproof_suites::suite(Vec::new()).unwrap(), request)
        .await
        .unwrap();
    prepared.run(new_record(0, String::new()), |_| ()).await
}

pub async fn live(config: Config, dialects: &[Dialect], settings: Settings) -> Run {
    let mock = mock(config).await;
    run(
        vec![target(Place::Live(endpoint(&mock.url())), dialects)],
        settings,
    )
    .await
}

/// With the faults as a gateway in front of the harness's own mock.
pub async fn through(config: Config, dialects: &[Dialect], settings: Settings) -> Run {
    let upstream = unused_address();
    let gateway = mock(Config {
        forward: Some(format!("http://{upstream}").parse().unwrap()),
        ..config
    })
    .await;
    run(
        vec![target(
            Place::Through(endpoint(&gateway.url()), upstream),
            dialects,
        )],
        settings,
    )
    .await
}

pub fn check<'a>(run: &'a Run, id: &str) -> &'a CheckResult {
    run.targets[0].check(id).unwrap()
}

/// Every check whose verdict is at least `least`, for the message of a failed assertion.
pub fn problems(run: &Run, least: Verdict) -> Vec<String> {
    let checks = run
        .graded()
        .flat_map(|target| target.checks().map(move |check| (target, check)));
    checks
        .filter(|(_, check)| check.verdict >= least)
        .map(|(target, check)| {
            format!(
                "{} {} {}: {}",
                target.dialect, check.verdict, check.id, check.summary
            )
        })
        .collect()
}
