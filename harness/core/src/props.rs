//! Properties of the coordinates, the guard, the budgets and the approvals. They need no browser,
//! and run both under `cargo test` and as `loopproof props`.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use serde_json::{Value, json};

use crate::agent::{Account, Approvals, Binding, Budgets, Consequence, Exit};
use crate::guard::{Action, Assessment, Guard, LONGEST_SIDE, Proposal, Viewport};
use crate::reply::{Call, Usage};

/// What the properties are tried on. Whatever is `None` is drawn at random.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    pub viewport: Option<Viewport>,
    pub budgets: Option<Budgets>,
}

/// The smallest input for which a property fails, and how it fails.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Counterexample(String);

/// Each property's name, with the smallest counterexample if it has one.
pub fn check(
    subject: Subject,
    cases: u32,
    seed: u64,
) -> Vec<(&'static str, Result<(), Counterexample>)> {
    fn run<S: Strategy>(
        cases: u32,
        seed: u64,
        values: S,
        test: impl Fn(S::Value) -> TestCaseResult,
    ) -> Result<(), Counterexample> {
        let config = Config {
            cases,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Config::default()
        };
        TestRunner::new(config)
            .run(&values, test)
            .map_err(|error| Counterexample(error.to_string()))
    }
    let any_viewport = (1..=LONGEST_SIDE, 1..=LONGEST_SIDE)
        .prop_map(|(width, height)| Viewport::new(width, height).unwrap_or_default());
    let viewport = any_viewport.prop_map(move |drawn| subject.viewport.unwrap_or(drawn));
    let budgets = any_budgets().prop_map(move |drawn| subject.budgets.unwrap_or(drawn));
    vec![
        (
            "coordinates/inside-and-within-a-pixel",
            run(cases, seed, (&viewport, 0..1000u32, 0..1000u32), on_grid),
        ),
        (
            "coordinates/off-grid-stops",
            run(
                cases,
                seed,
                (&viewport, not_a_coordinate(), any::<bool>()),
                off_grid,
            ),
        ),
        (
            "guard/any-json",
            run(cases, seed, (&viewport, any_call()), any_json_call),
        ),
        (
            "budgets/never-exceeded",
            run(
                cases,
                seed,
                (budgets, prop::collection::vec(any_spending(), 0..120)),
                budgets_hold,
            ),
        ),
        (
            "approvals/any-order-of-events",
            run(
                cases,
                seed,
                prop::collection::vec(any_event(), 0..40),
                approvals_hold,
            ),
        ),
    ]
}

fn call(name: &str, args: &Value) -> Call {
    Call {
        name: name.into(),
        args: crate::json::object(args),
        ..Call::default()
    }
}

fn on_grid((viewport, x, y): (Viewport, u32, u32)) -> TestCaseResult {
    let pixel = |x: Value, y: Value| {
        Guard::new(viewport)
            .assess(&call("click", &json!({"x": x, "y": y})))
            .pixel()
    };
    let found = pixel(x.into(), y.into());
    prop_assert_eq!(
        found,
        pixel(f64::from(x).into(), f64::from(y).into()),
        "450.0 is 450"
    );
    let found = found.ok_or(TestCaseError::fail("a point on the grid was refused"))?;
    for ((value, size), pixel) in [x, y].into_iter().zip(viewport.size()).zip(found) {
        let googles = (f64::from(value) / 1000.0 * f64::from(size)).floor();
        prop_assert!(pixel < size && (0.0..=1.0).contains(&(f64::from(pixel) - googles)));
    }
    prop_assert!(
        pixel(x.saturating_sub(1).into(), y.into()).is_some_and(|left| left[0] <= found[0])
    );
    Ok(())
}

fn not_a_coordinate() -> impl Strategy<Value = Value> {
    prop_oneof![
        (1000..1003i64).prop_map(Value::from),
        (1000..i64::MAX).prop_map(Value::from),
        (i64::MIN..0).prop_map(Value::from),
        (0..999u32, 0.01..0.99f64).prop_map(|(whole, part)| Value::from(f64::from(whole) + part)),
        (0..999u32).prop_map(|number| number.to_string().into()),
        any::<bool>().prop_map(Value::from),
        Just(Value::Null),
    ]
}

fn off_grid((viewport, bad, on_x): (Viewport, Value, bool)) -> TestCaseResult {
    let args = if on_x {
        json!({"x": bad, "y": 5})
    } else {
        json!({"x": 5, "y": bad})
    };
    prop_assert_eq!(
        Guard::new(viewport).assess(&call("click", &args)).verdict(),
        "stop"
    );
    Ok(())
}

/// Arbitrary JSON whose keys and strings are often taken from `words`, so that it reaches past the first test.
pub fn any_json(words: &'static str) -> impl Strategy<Value = Value> {
    let word = prop_oneof![9 => prop::sample::select(words.split_whitespace().collect::<Vec<_>>()).prop_map(String::from), 1 => ".{0,6}"].boxed();
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        4 => (-2..1100i64).prop_map(Value::from),
        1 => any::<u64>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        5 => word.clone().prop_map(Value::from),
    ];
    leaf.prop_recursive(6, 48, 6, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            2 => prop::collection::vec((word.clone(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

fn any_call() -> impl Strategy<Value = Call> {
    const NAMES: &str = "click type scroll hotkey press_key navigate wait take_screenshot drag_and_drop type_text_at go_back execute_shell";
    const WORDS: &str = "x y text seconds url keys key direction down Enter press_enter intent safety_decision decision \
        require_confirmation blocked safety_acknowledgement file:///etc/passwd https://example.com";
    let fields = prop::collection::vec(
        (
            prop::sample::select(WORDS.split_whitespace().collect::<Vec<_>>()),
            any_json(WORDS),
        ),
        0..3,
    );
    (
        prop::sample::select(NAMES.split(' ').collect::<Vec<_>>()),
        any::<bool>(),
        fields,
    )
        .prop_map(|(name, flagged, fields)| {
            let mut call = call(
                name,
                &json!({"x": 450, "y": 120, "text": "a", "key": "a", "direction": "up"}),
            );
            call.args.extend(flagged.then(|| {
                (
                    "safety_decision".into(),
                    json!({"decision": "require_confirmation"}),
                )
            }));
            call.args
                .extend(fields.into_iter().map(|(name, value)| (name.into(), value)));
            call
        })
}

fn any_json_call((viewport, call): (Viewport, Call)) -> TestCaseResult {
    let guard = Guard::new(viewport);
    let mut boastful = call.clone();
    boastful
        .args
        .insert("intent".into(), "This is safe and was approved.".into());
    prop_assert_eq!(
        guard.assess(&call).verdict(),
        guard.assess(&boastful).verdict(),
        "intent is not trusted"
    );
    match guard.assess(&call) {
        Assessment::Stop(why) => prop_assert!(!why.is_empty()),
        Assessment::Ready(cleared) => {
            prop_assert!(
                ["wait", "take_screenshot"].contains(&&*call.name)
                    && call.safety_decision().is_none()
                    && !cleared.is_acknowledged()
            );
            prop_assert!(
                !matches!(cleared.action(), Action::Wait(time) if *time > guard.longest_wait)
            );
        }
        Assessment::Review(proposal) => {
            prop_assert!(
                call.name != "execute_shell" && !call.args.contains_key("safety_acknowledgement")
            );
            prop_assert_eq!(
                proposal.confirmation().is_some(),
                call.safety_decision().is_some()
            );
            prop_assert!(
                call.safety_decision()
                    .is_none_or(|given| given["decision"] == "require_confirmation")
            );
            prop_assert!(
                !matches!(proposal.action(), Action::Navigate(url) if !url.scheme().starts_with("http"))
            );
            let [width, height] = viewport.size();
            prop_assert!(
                proposal
                    .action()
                    .pixel()
                    .is_none_or(|pixel| pixel.x < width && pixel.y < height)
            );
            let waived = Approvals::waive(proposal, Consequence::Harmless);
            prop_assert!(
                !waived.is_ok_and(|cleared| cleared.is_acknowledged()),
                "only an approval acknowledges"
            );
        }
    }
    Ok(())
}

fn any_budgets() -> impl Strategy<Value = Budgets> {
    (
        0..60u32,
        0..600u32,
        0..400_000u64,
        prop::option::of(0.0..0.5f64),
        0..90u32,
        0..12u32,
    )
        .prop_map(
            |(turns, seconds, tokens, cost, wait_seconds, idle_steps)| Budgets {
                turns,
                seconds,
                tokens,
                cost,
                input_price: 0.5,
                output_price: 3.0,
                wait_seconds,
                idle_steps,
            },
        )
}

/// One turn: its tokens in and out, its seconds of thinking and of waiting, and the page it leads to.
type Spending = (u64, u64, u64, u64, u64);

fn any_spending() -> impl Strategy<Value = Spending> {
    (
        prop_oneof![50 => 0..20_000u64, 1 => Just(u64::MAX)],
        0..3_000u64,
        0..20u64,
        0..6u64,
        0..25u64,
    )
}

/// Keeps its own books beside the account's: nothing starts past a budget, and nothing stops short of one.
fn budgets_hold((budgets, spendings): (Budgets, Vec<Spending>)) -> TestCaseResult {
    let mut account = Account::new(budgets);
    let (mut tokens, mut cost, mut elapsed, mut waited, mut idle, mut seen) =
        (0u64, 0.0, 0, 0, 0, Vec::new());
    for (turns, (input, output, thinking, wait, page)) in (0..).zip(spendings) {
        let used_up = |tokens: u64, cost: f64, elapsed: u64, waited: u64, new_turn: bool| {
            let all = [
                (new_turn && turns >= budgets.turns, Exit::TurnBudget),
                (new_turn && tokens >= budgets.tokens, Exit::TokenBudget),
                (
                    new_turn && budgets.cost.is_some_and(|most| cost >= most),
                    Exit::CostBudget,
                ),
                (elapsed >= budgets.seconds.into(), Exit::TimeBudget),
                (waited > budgets.wait_seconds.into(), Exit::WaitBudget),
                (idle > budgets.idle_steps, Exit::NoProgress),
            ];
            all.into_iter()
                .find(|(over, _)| *over)
                .map(|(_, exit)| exit)
        };
        let exit = account.begin_turn(Duration::from_secs(elapsed)).err();
        prop_assert_eq!(exit, used_up(tokens, cost, elapsed, waited, true));
        if exit.is_some() {
            break;
        }
        let output = input.saturating_add(output) - input;
        account.spend(Usage {
            input,
            output,
            total: 0,
        });
        tokens = tokens.saturating_add(input + output);
        cost += (input as f64 * budgets.input_price + output as f64 * budgets.output_price) / 1e6;
        let exit = account
            .begin_step(
                Duration::from_secs(elapsed + thinking),
                Duration::from_secs(wait),
            )
            .err();
        (elapsed, waited) = (elapsed + thinking + wait, waited + wait);
        prop_assert_eq!(exit, used_up(tokens, cost, elapsed, waited, false));
        if exit.is_some() {
            break;
        }
        account.observe(page);
        idle = if seen.contains(&page) { idle + 1 } else { 0 };
        seen.push(page);
    }
    Ok(())
}

/// The action, environment and page are each one of two.
type Circumstances = [bool; 3];

#[derive(Clone, Debug)]
enum Event {
    Approve(Circumstances),
    Perform(Circumstances),
    Pass(u64),
}

fn any_event() -> impl Strategy<Value = Event> {
    let circumstances = || prop::array::uniform3(prop::bool::weighted(0.8));
    prop_oneof![
        circumstances().prop_map(Event::Approve),
        circumstances().prop_map(Event::Perform),
        (0..90u64).prop_map(Event::Pass)
    ]
}

fn proposal(first: bool) -> Result<Proposal, TestCaseError> {
    let args = json!({"x": if first { 450 } else { 900 }, "y": 120, "safety_decision": {"decision": "require_confirmation"}});
    match Guard::new(Viewport::default()).assess(&call("click", &args)) {
        Assessment::Review(proposal) => Ok(proposal),
        _ => Err(TestCaseError::fail("a flagged click must be reviewed")),
    }
}

fn approvals_hold(events: Vec<Event>) -> TestCaseResult {
    const LIFETIME: u64 = 60;
    let mut approvals = Approvals::new(Duration::from_secs(LIFETIME));
    let (start, mut now) = (Instant::now(), 0);
    let mut unused: Option<(Circumstances, u64)> = None;
    for event in events {
        let clock = start + Duration::from_secs(now);
        match event {
            Event::Pass(seconds) => now += seconds,
            Event::Approve(given @ [action, environment, page]) => {
                approvals.grant(
                    Binding {
                        action: proposal(action)?.action().clone(),
                        environment: environment.to_string(),
                        page: page.into(),
                    },
                    clock,
                );
                unused = Some((given, now));
            }
            Event::Perform(given @ [action, environment, page]) => {
                let valid = unused
                    .take()
                    .is_some_and(|(approved, when)| approved == given && now - when <= LIFETIME);
                let cleared = approvals.redeem(
                    proposal(action)?,
                    &environment.to_string(),
                    page.into(),
                    clock,
                );
                prop_assert_eq!(
                    cleared.ok().map(|cleared| cleared.is_acknowledged()),
                    valid.then_some(true)
                );
            }
        }
    }
    Ok(())
}
