//! Runs the suite against a mock with planted faults.
#![allow(dead_code, clippy::unwrap_used)]

pub mod relay;

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use loopproof_client::secret::Key;
use loopproof_client::{Address, Endpoint};
use loopproof_mock_server::{Config, DEFAULT_KEY, DEFAULT_MODEL, Mock};
use loopproof_reports::{CheckResult, Run, Verdict};
use loopproof_runner::{Selection, Settings};
use loopproof_suites::run::{Place, Prepared, RunOptions, TargetSpec, new_record};
use loopproof_test_site::server::any_port;
use loopproof_wire::dialect::Dialect;

pub const WITHOUT_BROWSER: &[&str] = &["entry", "protocol"];
/// As a list of dialects, it stands for all that the endpoint offers.
pub const ALL_OFFERED: &[Dialect] = &[];
/// What the pacer takes for a minute.
pub const MINUTE: Duration = Duration::from_millis(600);

pub fn endpoint(url: &str) -> Endpoint {
    let address = Address::parse(url).unwrap();
    let mut endpoint = Endpoint::new(address, DEFAULT_MODEL, Key::new(DEFAULT_KEY).unwrap());
    endpoint.pace.minute = MINUTE;
    endpoint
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

/// A port that nothing listens on. Its address is its own, so no other test takes it meanwhile.
pub fn unused_address() -> SocketAddr {
    let mut host = [127, 0, 0, 1];
    if cfg!(target_os = "linux") {
        host = [127, 1, fastrand::u8(..), fastrand::u8(1..255)];
    }
    let listener = TcpListener::bind(SocketAddr::from((host, 0))).unwrap();
    listener.local_addr().unwrap()
}

/// Runs only these checks or families, or all if there are none.
pub fn only(filters: &[&str]) -> Settings {
    let selection = Selection {
        only: filters.iter().map(|filter| filter.to_string()).collect(),
        ..Selection::default()
    };
    Settings {
        seed: 7,
        selection,
        ..Settings::default()
    }
}

/// The entry and protocol layers, without the varied content that takes most of their time.
pub fn plain_traffic() -> Settings {
    let mut settings = only(WITHOUT_BROWSER);
    settings.selection.skip.push("protocol/content".into());
    settings
}

pub fn target(place: Place, dialects: &[Dialect]) -> TargetSpec {
    let name = match place {
        Place::Reference(_) => "reference",
        _ => "relay",
    };
    TargetSpec {
        name: name.into(),
        place,
        dialects: dialects.to_vec(),
        command: vec!["loopproof".into(), "run".into()],
        standalone_command: Vec::new(),
    }
}

pub async fn run(targets: Vec<TargetSpec>, settings: Settings) -> Run {
    run_with(targets, RunOptions::new(settings)).await
}

pub async fn run_with(targets: Vec<TargetSpec>, mut options: RunOptions) -> Run {
    options.largest_body = 4_000_000;
    let suite = loopproof_suites::suite(Vec::new()).unwrap();
    let prepared = Prepared::new(suite, targets, options).await.unwrap();
    prepared.run(new_record(0, String::new()), |_| ()).await
}

pub async fn run_live(endpoint: Endpoint, dialects: &[Dialect], settings: Settings) -> Run {
    run(vec![target(Place::Live(endpoint), dialects)], settings).await
}

/// The same, beside a reference that is another mock.
pub async fn run_beside(url: &str, reference: Config, dialect: Dialect, settings: Settings) -> Run {
    let reference = mock(reference).await;
    let targets = vec![
        target(Place::Live(endpoint(url)), &[dialect]),
        target(
            Place::Reference(endpoint(&reference.url())),
            &[dialect.at_vendor()],
        ),
    ];
    run(targets, settings).await
}

pub async fn live(config: Config, dialects: &[Dialect], settings: Settings) -> Run {
    let mock = mock(config).await;
    run_live(endpoint(&mock.url()), dialects, settings).await
}

/// The faults as a gateway, and the address at which it expects the harness's own mock.
pub async fn gateway(config: Config) -> (Mock, SocketAddr) {
    let upstream = unused_address();
    let forward = Some(format!("http://{upstream}").parse().unwrap());
    (mock(Config { forward, ..config }).await, upstream)
}

pub async fn through(config: Config, dialects: &[Dialect], settings: Settings) -> Run {
    let (gateway, upstream) = gateway(config).await;
    let place = Place::Through(endpoint(&gateway.url()), upstream);
    run(vec![target(place, dialects)], settings).await
}

/// The result on the run's first target.
pub fn check<'a>(run: &'a Run, id: &str) -> &'a CheckResult {
    run.targets[0].check(id).unwrap()
}

/// Every check whose verdict is at least `least`, for the message of a failed assertion.
pub fn problems(run: &Run, least: Verdict) -> Vec<String> {
    let mut lines = Vec::new();
    for target in run.graded() {
        for check in target.checks().filter(|check| check.verdict >= least) {
            let CheckResult {
                verdict,
                id,
                summary,
                ..
            } = check;
            lines.push(format!("{} {verdict} {id}: {summary}", target.dialect));
        }
    }
    lines
}

pub fn assert_clean(run: &Run) {
    assert_eq!(problems(run, Verdict::Warn), [""; 0]);
    assert_eq!(run.verdict, Verdict::Pass);
}
