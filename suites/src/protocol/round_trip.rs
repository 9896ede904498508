//! One click and its result: the heart of Computer Use.

use loopproof_runner::{Check, CheckBuilder, CheckId, Grade, Observation, Probe};
use loopproof_test_site::marks::Rect;
use loopproof_test_site::scenes;

use super::confirmation::{self, Confirmation};
use super::trip::{NEVER_CLICKED, Trip, click_and_answer};
use crate::endpoint::assertions::{describe_last, last_failure, not_reached, recalled};
use crate::endpoint::prompts::Hit;
use crate::endpoint::{Builder, EndpointSubject, Need, Session};
use crate::ids;

const FOLLOW_UP: &str = "send the screenshot in a user message after the result \
    (grade that route with --result-form follow-up)";

const ON_TARGET: Check = Check {
    id: ids::ON_TARGET,
    grade: Grade::Traffic,
    requirement: "The click lands on a button that was placed at random.",
    impact: "Clicks land on the wrong things.",
    advice: "Pass the screenshot and the coordinates on unchanged.",
};

const ON_GRID: Check = Check {
    id: ids::ON_GRID,
    grade: Grade::Traffic,
    requirement: "Coordinates are on the 0-999 grid, not in pixels.",
    impact: "Clicks miss, and by more the further they are from the top left.",
    advice: "Do not rescale coordinates; the client does.",
};

const CONTINUES: Check = Check {
    id: ids::CONTINUES,
    grade: Grade::Traffic,
    requirement: "The model's turn, sent back as it came with a result, is accepted.",
    impact: "The first step works and the second fails.",
    advice: "Carry call ids, signatures and results through unchanged.",
};

const SCREENSHOT_ARRIVES: Check = Check {
    id: ids::SCREENSHOT_ARRIVES,
    grade: Grade::Doc,
    requirement: "The model reads a secret from a result's screenshot.",
    impact: "After the first step the model is blind, and guesses or goes in circles.",
    advice: "Keep the PNG, unchanged, inside its function response.",
};

const URL_ARRIVES: Check = Check {
    id: CheckId::new("protocol/result/url-arrives"),
    grade: Grade::Doc,
    requirement: "The model reads a secret from a result's URL.",
    impact: "The model does not know where it is, and the 2.5 model refuses the result.",
    advice: "Keep `url` as a key of the function response.",
};

const SNAKE_CASE_READ: Check = Check {
    id: CheckId::new("protocol/result/snake-case-read"),
    grade: Grade::Sdk,
    requirement: "Keys in snake_case, as the Python SDK sends them, are read like camelCase ones.",
    impact: "The JavaScript SDK works and the Python SDK loses its images.",
    advice: "Read both spellings of every key, at every depth.",
};

/// The probes that make a whole trip. Between them they take every mode.
pub struct Trips {
    pub plain: Probe<Trip>,
    pub confirmed: Probe<Confirmation>,
}

impl Trips {
    /// Adds a check that judges every trip.
    pub fn check<'a>(
        &self,
        suite: &'a mut Builder,
        check: Check,
        judge: fn(&Trip) -> Observation,
    ) -> CheckBuilder<'a, EndpointSubject> {
        suite
            .check(check)
            .on(&self.plain, judge)
            .on(&self.confirmed, move |confirmed| judge(&confirmed.trip))
    }
}

pub fn add_to(suite: &mut Builder) -> Trips {
    let trips = Trips {
        plain: suite
            .probe("round-trip", as_usual)
            .after(ids::TOOL_WORKS)
            .requests(2)
            .add(),
        confirmed: confirmation::add_to(suite),
    };
    let snake_case = suite
        .probe("snake-case", in_snake_case)
        .after(ids::TOOL_WORKS)
        .needs(Need::TwoKeyCases)
        .requests(2)
        .add();
    trips.check(suite, ON_TARGET, on_target).is_vital();
    trips.check(suite, ON_GRID, on_grid);
    trips.check(suite, CONTINUES, Trip::continues);
    trips
        .check(suite, SCREENSHOT_ARRIVES, screenshot_arrives)
        .is_vital();
    trips.check(suite, URL_ARRIVES, url_arrives).is_vital();
    suite
        .check(SNAKE_CASE_READ)
        .on(&snake_case, snake_case_read);
    trips
}

async fn as_usual(mut session: Session) -> Trip {
    click_and_answer(&mut session).await
}

async fn in_snake_case(mut session: Session) -> Trip {
    session.route.encoding.snake_case = true;
    click_and_answer(&mut session).await
}

fn on_target(probe: &Trip) -> Observation {
    if probe.hit().is_some() {
        return Observation::held("the click hit a button that covers under 1% of the screen");
    }
    match last_failure(&probe.click) {
        // The model looked first, and the result of that was not accepted.
        Some(failed) if probe.click.exchanges.len() > 1 => failed.or_because(ids::CONTINUES),
        Some(failed) => failed,
        None => {
            let Rect {
                x,
                y,
                width,
                height,
            } = probe.target;
            let expected =
                format!("a click inside [x, y, width, height] = [{x},{y},{width},{height}]");
            let place = format!("the {}x{} screenshot", scenes::WIDTH, scenes::HEIGHT);
            let actual = describe_last(&probe.click);
            let mut missed = Observation::missed(NEVER_CLICKED).at(place, expected, actual);
            missed.exchange = probe.click.last().cloned();
            missed
        }
    }
}

fn on_grid(probe: &Trip) -> Observation {
    match probe.hit() {
        Some((_, Hit::OnGrid)) => {
            Observation::held("the click is right on the grid, and would be wrong in pixels")
        }
        Some((call, Hit::OnlyInPixels)) => {
            let mut missed = Observation::missed("the click is right only if read as pixels").at(
                &call.path,
                "0-999 on each axis",
                call.arguments_text(),
            );
            missed.exchange = probe.click.last().cloned();
            missed
        }
        None => not_reached(&probe.click, ids::ON_TARGET, NEVER_CLICKED),
    }
}

fn screenshot_arrives(probe: &Trip) -> Observation {
    let workaround = probe.only_follow_up_works.then(|| FOLLOW_UP.to_owned());
    let observation = probe.after_result(&probe.screenshot_code, "the result's screenshot");
    observation.with_workaround(workaround)
}

fn url_arrives(probe: &Trip) -> Observation {
    probe.after_result(&probe.url_code, "the result's URL")
}

fn snake_case_read(probe: &Trip) -> Observation {
    let clicked = on_target(probe);
    if !clicked.has_held() {
        return clicked.because(ids::ON_TARGET);
    }
    let place = "a screenshot sent as inline_data";
    recalled(&probe.answer, &probe.screenshot_code, place).because(ids::SCREENSHOT_ARRIVES)
}
