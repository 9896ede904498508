//! The decision on each endpoint, in plain words. Every report opens with it.

use serde::Serialize;

use crate::causes::Cause;
use crate::check::{CheckResult, Owner};
use crate::harm;
use crate::record::{Route, Run, RunKind, Target};
use crate::text::{count, in_a_sentence};
use crate::verdict::Verdict;

const MOST_REASONS: usize = 4;
/// If filters left out more than one check in this many, a pass is too little to go by.
const ONE_LEFT_OUT_IN: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Use,
    UseWithWorkaround,
    DoNotUse,
    NotProven,
}

#[derive(Serialize)]
pub struct Answer<'a> {
    pub name: &'a str,
    pub decision: Decision,
    /// The verdict whose colour it has.
    pub tone: Verdict,
    /// Holds no text of the user's or the endpoint's.
    pub headline: String,
    /// The most harmful first.
    pub reasons: Vec<Reason>,
    /// How many more findings there are than reasons.
    pub other_findings: usize,
    /// What to do. Like the headline, it is in our own words.
    pub next: Option<String>,
    pub command: Option<String>,
    /// The way to use it.
    pub route: Option<&'a Route>,
}

#[derive(Serialize)]
pub struct Reason {
    /// The position of its finding among the run's causes.
    pub finding: usize,
    pub text: String,
    /// Whether `text` may hold an endpoint's words.
    pub is_quoted: bool,
}

/// One endpoint: its dialects, and its findings with their positions among the run's.
struct Endpoint<'a, 'b> {
    name: &'a str,
    targets: Vec<&'a Target>,
    causes: Vec<(usize, &'b Cause<'a>)>,
    run: &'a Run,
}

/// `causes` are those of `run`.
pub fn answers<'a>(run: &'a Run, causes: &[Cause<'a>]) -> Vec<Answer<'a>> {
    let mut answers: Vec<Answer> = Vec::new();
    for target in run.graded() {
        let name = target.name.as_str();
        if answers.iter().any(|answer| answer.name == name) {
            continue;
        }
        let numbered = causes.iter().enumerate();
        let endpoint = Endpoint {
            name,
            targets: run.graded().filter(|it| it.name == name).collect(),
            causes: numbered.filter(|(_, it)| it.target.name == name).collect(),
            run,
        };
        answers.push(match target.way {
            RunKind::Live | RunKind::Through => endpoint.answer(),
            RunKind::Mock => endpoint.answer_on_mock(),
            RunKind::Agent => endpoint.answer_on_agent(),
        });
    }
    answers
}

impl<'a> Endpoint<'a, '_> {
    fn answer(&self) -> Answer<'a> {
        let offered = || self.targets.iter().filter(|it| it.not_offered.is_none());
        let passing = offered().filter(|target| target.verdict == Verdict::Pass);
        let mut passing: Vec<&Target> = passing.copied().collect();
        passing.sort_by_key(|target| with_verdict(target, Verdict::Warn).count());

        if let Some(cause) = self.leak() {
            let mut answer = self.do_not_use();
            answer.reasons.truncate(1);
            answer.next = Some(advice_to(cause));
            return answer;
        }
        if let Some(best) = passing.first() {
            return self.use_it(best, &passing);
        }
        if let Some(target) = offered().find(|target| self.is_mended_by_workaround(target)) {
            return self.with_workaround(target);
        }
        match self.worst() {
            Some(worst)
                if worst.check.verdict == Verdict::Fail && !worst.is_owned_by(Owner::Client) =>
            {
                self.do_not_use()
            }
            _ => self.not_proven(),
        }
    }

    /// A key that one dialect gives away is lost for them all.
    fn leak(&self) -> Option<&Cause<'a>> {
        let mut causes = self.causes.iter().map(|(_, cause)| *cause);
        causes.find(|it| it.check.verdict == Verdict::Fail && it.check.id.ends_with("/no-secret"))
    }

    fn use_it(&self, best: &'a Target, passing: &[&Target]) -> Answer<'a> {
        if !self.run.complete || has_too_much_left_out(best) {
            let mut answer =
                self.plain(Decision::NotProven, "Not proven: only a part was checked.");
            answer.reasons = self.reasons(|cause| cause.check.verdict > Verdict::Warn);
            answer.next = Some(format!(
                "What ran passed through {}. Before you rely on it, run every check to the end, \
                 without --layer, --only or --skip.",
                best.dialect
            ));
            return self.counted(answer);
        }
        let dialects: Vec<&str> = passing.iter().map(|it| it.dialect.as_str()).collect();
        let dialects = in_a_sentence(&dialects, "or");
        let others = self.targets.iter().filter(|it| it.verdict > Verdict::Pass);
        let others: Vec<&str> = others.map(|it| it.dialect.as_str()).collect();
        let mut answer = self.plain(Decision::Use, &format!("Use it, through {dialects}."));
        answer.route = best.route.as_ref();
        if !others.is_empty() {
            let others = in_a_sentence(&others, "or");
            answer.headline = format!("Use it, but only through {dialects}, and not {others}.");
            answer.reasons = self.reasons(|cause| cause.check.verdict > Verdict::Warn);
        }
        self.counted(answer)
    }

    fn is_mended_by_workaround(&self, target: &Target) -> bool {
        let mut roots = self.problems_of(target).peekable();
        target.workaround_route.is_some()
            && roots.peek().is_some()
            && roots.all(|(_, cause)| cause.workaround().is_some())
    }

    fn with_workaround(&self, target: &'a Target) -> Answer<'a> {
        let dialect = &target.dialect;
        let route = target.workaround_route.as_ref();
        // If the fault kept the other checks from running, nothing is known of the other route.
        let was_blocked = with_verdict(target, Verdict::Inconclusive).count()
            > with_verdict(target, Verdict::Pass).count();
        let mut answer = if was_blocked || has_too_much_left_out(target) || !self.run.complete {
            let headline = format!("Not proven: it fails, but {dialect} may have a workaround.");
            self.plain(Decision::NotProven, &headline)
        } else {
            let headline = format!("Use it only with this workaround, through {dialect}.");
            self.plain(Decision::UseWithWorkaround, &headline)
        };
        answer.reasons = self.reasons(|cause| {
            cause.check.verdict > Verdict::Warn && cause.dialects.contains(&dialect.as_str())
        });
        answer.next = Some(
            "The usual form suffers these faults, and the workaround was seen to get past them. \
             Run every check on that route before you rely on it."
                .into(),
        );
        answer.command = route.and_then(|route| route.command.clone());
        answer.route = route;
        self.counted(answer)
    }

    fn do_not_use(&self) -> Answer<'a> {
        let mut answer = self.plain(Decision::DoNotUse, "Do not use it for Computer Use.");
        answer.reasons = self.reasons(|cause| cause.check.verdict == Verdict::Fail);
        answer.next = self.worst().map(advice_to);
        self.counted(answer)
    }

    fn not_proven(&self) -> Answer<'a> {
        let headline = match self.worst() {
            Some(cause) if cause.check.verdict == Verdict::Fail => {
                "Not proven: something in your own settings stands in the way."
            }
            _ => "Not proven: nothing failed, but the run could not show that it works.",
        };
        let mut answer = self.plain(Decision::NotProven, headline);
        answer.reasons = self.reasons(|cause| cause.check.verdict > Verdict::Warn);
        answer.next = Some(if !self.run.complete {
            "The run did not reach its end. Run it again.".into()
        } else if answer.reasons.is_empty() {
            "No check passed in some layer that was asked for. Run it with more checks.".into()
        } else {
            "Clear up what stands above, and run it again.".into()
        });
        self.counted(answer)
    }

    fn answer_on_mock(&self) -> Answer<'a> {
        let mut answer = match self.verdict() {
            Verdict::Pass => self.plain(Decision::Use, "The built-in mock passes."),
            Verdict::Fail => self.plain(Decision::DoNotUse, "The built-in mock fails."),
            _ => self.plain(Decision::NotProven, "Not proven on the built-in mock."),
        };
        answer.reasons = self.reasons(|cause| cause.check.verdict > Verdict::Warn);
        answer.next = Some("That says nothing about your endpoint. To check one, run:".into());
        answer.command = Some("loopproof run --url URL --model MODEL".into());
        self.counted(answer)
    }

    fn answer_on_agent(&self) -> Answer<'a> {
        let mut answer = match self.verdict() {
            Verdict::Pass => self.plain(Decision::Use, "It passes the checks that ran."),
            Verdict::Fail => self.plain(Decision::DoNotUse, "Do not release it yet."),
            _ => return self.not_proven(),
        };
        answer.reasons = self.reasons(|cause| cause.check.verdict == Verdict::Fail);
        self.counted(answer)
    }

    fn verdict(&self) -> Verdict {
        let verdict = Verdict::of_group(self.targets.iter().map(|target| target.verdict));
        if self.run.complete {
            verdict
        } else {
            verdict.max(Verdict::Inconclusive)
        }
    }

    fn worst(&self) -> Option<&Cause<'a>> {
        let causes = self.causes.iter().map(|(_, cause)| *cause);
        causes.min_by_key(|cause| cause.order_of_harm())
    }

    /// The findings that keep `target` from passing.
    fn problems_of(&self, target: &Target) -> impl Iterator<Item = &(usize, &Cause<'a>)> {
        self.causes.iter().filter(move |(_, cause)| {
            cause.check.verdict > Verdict::Warn && cause.dialects.contains(&target.dialect.as_str())
        })
    }

    /// A fault that a baseline accepts harms no less, so here it keeps its rank.
    fn reasons(&self, counts: impl Fn(&Cause) -> bool) -> Vec<Reason> {
        let mut causes = self.causes.clone();
        causes.retain(|(_, cause)| counts(cause));
        causes.sort_by_key(|(_, cause)| cause.order_of_harm());
        let mut reasons: Vec<Reason> = Vec::new();
        for (finding, cause) in causes {
            let is_quoted =
                cause.is_owned_by(Owner::Client) || cause.heading == cause.check.summary;
            let text = if is_quoted {
                &cause.check.summary
            } else {
                cause.heading
            };
            if reasons.len() < MOST_REASONS && reasons.iter().all(|reason| reason.text != text) {
                reasons.push(Reason {
                    finding,
                    text: text.to_owned(),
                    is_quoted,
                });
            }
        }
        reasons
    }

    fn plain(&self, decision: Decision, headline: &str) -> Answer<'a> {
        Answer {
            name: self.name,
            decision,
            tone: match decision {
                Decision::Use => Verdict::Pass,
                Decision::UseWithWorkaround => Verdict::Warn,
                Decision::DoNotUse => Verdict::Fail,
                Decision::NotProven => Verdict::Inconclusive,
            },
            headline: headline.to_owned(),
            reasons: Vec::new(),
            other_findings: 0,
            next: None,
            command: None,
            route: None,
        }
    }

    fn counted(&self, answer: Answer<'a>) -> Answer<'a> {
        Answer {
            other_findings: self.causes.len() - answer.reasons.len(),
            ..answer
        }
    }
}

impl Answer<'_> {
    /// Such as `2 more findings follow.`
    pub fn more(&self) -> Option<String> {
        let noun = if self.reasons.is_empty() {
            "warning"
        } else {
            "more finding"
        };
        (self.other_findings > 0).then(|| format!("{} below.", count(self.other_findings, noun)))
    }
}

fn advice_to(worst: &Cause) -> String {
    if worst.is_owned_by(Owner::Vendor) {
        return "The worst fault is in the model's own service, so another relay will not help."
            .into();
    }
    "Send report.html to whoever runs the endpoint. It shows each fault and how to repeat it."
        .into()
}

fn with_verdict(target: &Target, verdict: Verdict) -> impl Iterator<Item = &CheckResult> {
    target.checks().filter(move |it| it.verdict == verdict)
}

fn has_too_much_left_out(target: &Target) -> bool {
    let left_out: Vec<&CheckResult> = target.checks().filter(|it| it.is_filtered_out()).collect();
    target
        .layers
        .iter()
        .any(|it| it.verdict == Verdict::Skipped)
        || left_out.iter().any(|check| harm::guards_safety(&check.id))
        || left_out.len() * ONE_LEFT_OUT_IN > target.checks().count()
}
