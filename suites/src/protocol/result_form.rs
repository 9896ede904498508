//! In a dialect with no standard for it, finds how a result must be sent, the case of the tool's
//! settings, and whether turns chain. It feeds no check: the round trip is graded afterwards, on the route that it finds.

use loopproof_client::Purpose;
use loopproof_runner::{Probe, Stage};
use loopproof_wire::dialect::{ResultForm, Spelling};

use super::declaration::Declaration;
use super::settings::carries_exclusions;
use super::trip::click_and_answer;
use crate::endpoint::prompts::say_yes;
use crate::endpoint::{Builder, EndpointSubject, Need, Session};
use crate::ids;

struct Forms {
    spelling: Spelling,
    result_form: ResultForm,
    only_follow_up_works: bool,
    /// Why turns cannot be chained, in a dialect that has chaining.
    chaining_refusal: Option<String>,
}

pub fn add_to(suite: &mut Builder, declaration: &Probe<Declaration>) {
    suite
        .probe("result-form", find_forms)
        .stage(Stage::ResultForm)
        .after(ids::TOOL_WORKS)
        .needs(Need::ChoiceOfForm)
        .accompanies(declaration)
        .requests(2)
        .discovers(adopt)
        .add();
}

async fn find_forms(mut session: Session) -> Forms {
    session.purpose = Purpose::Trial;
    let mut forms = Forms {
        spelling: find_case(session.fork()).await,
        result_form: session.route.encoding.result_form,
        only_follow_up_works: false,
        chaining_refusal: None,
    };
    if session.setup.endpoint().pins.result_form.is_none() {
        let inline = click_and_answer(&mut session).await;
        if !inline.screenshot_was_read() {
            session.route.encoding.result_form = ResultForm::FollowUp;
            let follow_up = click_and_answer(&mut session).await;
            // As with the tool, an open refusal leads to the other form, and a silent loss is
            // graded as it is.
            if inline.was_refused() && !follow_up.was_refused() {
                forms.result_form = ResultForm::FollowUp;
            }
            forms.only_follow_up_works = !inline.was_refused() && follow_up.screenshot_was_read();
        }
    }
    if session.route.chains {
        forms.chaining_refusal = try_chaining(&mut session).await;
    }
    forms
}

/// A gateway that reads the settings from a function's parameters may know them in one case only.
async fn find_case(mut session: Session) -> Spelling {
    let found = session.route.encoding.spelling;
    let is_open_choice =
        found == Spelling::Function && session.setup.endpoint().pins.spelling.is_none();
    if !is_open_choice || carries_exclusions(&mut session).await {
        return found;
    }
    session.route.encoding.spelling = Spelling::SnakeFunction;
    if carries_exclusions(&mut session).await {
        Spelling::SnakeFunction
    } else {
        found
    }
}

async fn try_chaining(session: &mut Session) -> Option<String> {
    session.route = session.route.chained(true);
    let mut conversation = say_yes(session);
    let mut exchange = session.ask(&conversation).await;
    if let Some(reply) = exchange.ok().filter(|reply| !reply.has_calls()) {
        conversation.hear(reply);
        conversation.say("Say it once more.", None);
        exchange = session.ask(&conversation).await;
    }
    let refusal = exchange.refusal().filter(|error| !error.is_transient())?;
    Some(format!(
        "turns cannot be chained by id, so send the whole history ({refusal})"
    ))
}

fn adopt(subject: &EndpointSubject, forms: &Forms) {
    let mut known = subject.known();
    known.route.encoding.spelling = forms.spelling;
    known.route.encoding.result_form = forms.result_form;
    known.only_follow_up_works = forms.only_follow_up_works;
    if let Some(note) = &forms.chaining_refusal {
        known.route.chains = false;
        known.notes.push(note.clone());
    }
}
