//! Sends a loaded conversation and, if it goes wrong, finds the ingredients that did it.

use std::sync::Arc;

use loopproof_client::{Exchange, Purpose};
use loopproof_reports::Finding;
use loopproof_runner::{CheckId, Observation, Seen};
use parking_lot::Mutex;

use super::item::{Item, Miss};
use super::loaded::{Loaded, Problem};
use crate::endpoint::assertions::describe_last;
use crate::endpoint::{Session, Transcript};
use crate::ids;
use crate::ingredients::{Ingredient, Quantity, least_that_fails};

/// The conversations that telling the ingredients apart may take, besides finding a limit.
const MOST_PLAYS: usize = 14;
/// A limit on bytes is found to the nearest thousand, which takes ten requests fewer.
const BYTES_PER_STEP: usize = 1000;

/// A probe's conversation that can carry items.
pub trait Carrier: Sized + Send {
    fn play(session: Session, items: Vec<Item>) -> impl Future<Output = Self> + Send;
    fn transcript(&self) -> &Transcript;
    /// The check that the conversation let down, if it did not work as a whole.
    fn fault(&self) -> Option<CheckId>;
    /// Asked only if it did work as a whole.
    fn miss(&self, item: &Item) -> Option<Miss>;
}

/// An item that did not come back.
#[derive(Clone)]
struct Suspect {
    item: Item,
    miss: Miss,
    exchange: Option<Arc<Exchange>>,
    /// The model was blocked or said nothing, which may be its own answer to the content.
    is_models_doing: bool,
}

struct Narrowing {
    session: Mutex<Session>,
    plays_left: usize,
    problems: Vec<Problem>,
    outage: Option<Observation>,
}

pub async fn carry<T: Carrier>(session: Session, items: Vec<Item>) -> Loaded<T> {
    let mut narrowing = Narrowing {
        session: Mutex::new(session),
        plays_left: MOST_PLAYS,
        problems: Vec::new(),
        outage: None,
    };
    let first: T = narrowing.play(items.clone()).await;
    let suspects = narrowing.suspects(&first, &items);
    let mut loaded = Loaded {
        carrier: first,
        sent: items.iter().map(Item::family).collect(),
        problems: Vec::new(),
        obstacle: None,
    };
    if !suspects.is_empty() {
        narrowing.look_into(&mut loaded, suspects).await;
    }
    loaded.problems = narrowing.problems;
    loaded.obstacle = loaded.obstacle.or(narrowing.outage);
    loaded
}

impl Narrowing {
    async fn look_into<T: Carrier>(&mut self, loaded: &mut Loaded<T>, first: Vec<Suspect>) {
        let again = self.try_again::<T>(&first).await;
        if loaded.carrier.fault().is_some() {
            // If it went wrong only once, no ingredient did it, and the probe's checks judge it.
            if again.is_empty() {
                return;
            }
            loaded.carrier = self.play(Vec::new()).await;
            if let Some(root) = loaded.carrier.fault() {
                let summary = "the conversation does not work even without them";
                loaded.obstacle = Some(Observation::unproven(summary).because(root));
                return;
            }
        }
        let unexplained = again.first().or(first.first()).cloned();
        self.isolate::<T>(again).await;
        if let Some(suspect) = unexplained.filter(|_| self.problems.is_empty()) {
            let trigger = format!("fails at times, as it did with {}", suspect.item.name);
            self.problems
                .push(suspect.into_problem(Seen::Missed, trigger));
        }
    }

    /// An item is blamed once it has gone wrong three times in a row, the last time with nothing
    /// beside it that could have caused that.
    async fn isolate<T: Carrier>(&mut self, suspects: Vec<Suspect>) {
        let (altered, lost): (Vec<Suspect>, Vec<Suspect>) =
            suspects.into_iter().partition(|it| it.miss.is_altered);
        for suspect in self.try_again::<T>(&altered).await {
            self.blame::<T>(suspect).await;
        }
        let mut groups = vec![lost];
        while let Some(group) = groups.pop() {
            if group.len() <= 1 {
                for suspect in self.try_again::<T>(&group).await {
                    self.blame::<T>(suspect).await;
                }
            } else if self.plays_left < 2 {
                self.blame_together(group);
            } else {
                for half in group.chunks(group.len().div_ceil(2)) {
                    groups.push(self.try_again::<T>(half).await);
                }
            }
        }
    }

    async fn blame<T: Carrier>(&mut self, suspect: Suspect) {
        let mut trigger = format!("fails with {}", suspect.item.name);
        let mut because = None;
        if let Ingredient::Amount(quantity, count) = suspect.item.ingredient {
            let step = if count > BYTES_PER_STEP {
                BYTES_PER_STEP
            } else {
                1
            };
            let fails = |steps| self.fails_with::<T>(&suspect.item, quantity, steps * step);
            let least = least_that_fails(count / step, fails).await * step;
            trigger = format!(
                "fails with {least} {quantity}; passes with {}",
                least - step
            );
            because = (quantity == Quantity::Screenshots && least == 1).then_some(ids::IMAGE_SEEN);
        }
        let seen = suspect.seen();
        self.problems.push(Problem {
            because,
            ..suspect.into_problem(seen, trigger)
        });
    }

    fn blame_together(&mut self, group: Vec<Suspect>) {
        let names: Vec<&str> = group.iter().map(|suspect| suspect.item.name).collect();
        let trigger = format!("fails with one or more of: {}", names.join("; "));
        if let Some(suspect) = group.into_iter().next() {
            let seen = suspect.seen();
            self.problems.push(suspect.into_problem(seen, trigger));
        }
    }

    async fn fails_with<T: Carrier>(&self, item: &Item, quantity: Quantity, count: usize) -> bool {
        let mut item = item.clone();
        item.ingredient = Ingredient::Amount(quantity, count);
        let carrier: T = self.play(vec![item.clone()]).await;
        carrier.fault().is_some() || carrier.miss(&item).is_some()
    }

    /// Those of `suspects` that go wrong again, sent with nothing else.
    async fn try_again<T: Carrier>(&mut self, suspects: &[Suspect]) -> Vec<Suspect> {
        if suspects.is_empty() || self.outage.is_some() {
            return Vec::new();
        }
        self.plays_left = self.plays_left.saturating_sub(1);
        let items: Vec<Item> = suspects.iter().map(|it| it.item.clone()).collect();
        let carrier: T = self.play(items.clone()).await;
        self.suspects(&carrier, &items)
    }

    async fn play<T: Carrier>(&self, items: Vec<Item>) -> T {
        let mut session = self.session.lock().fork();
        if !items.is_empty() {
            session.purpose = Purpose::Varied;
        }
        T::play(session, items).await
    }

    /// If the conversation did not work as a whole, any of its items may be why.
    fn suspects(&mut self, carrier: &impl Carrier, items: &[Item]) -> Vec<Suspect> {
        let exchange = carrier.transcript().last();
        let failure = exchange.and_then(|exchange| exchange.failure());
        if let Some(failure) = failure.filter(|failure| failure.is_outage()) {
            self.outage = Some(Observation::unproven(failure));
            return Vec::new();
        }
        let reply = exchange.and_then(|exchange| exchange.ok());
        let of_whole = carrier.fault().map(|_| Miss {
            place: "the response".into(),
            expected: "the answer that comes without it".into(),
            actual: failure.map_or(describe_last(carrier.transcript()), ToString::to_string),
            is_altered: false,
        });
        let mut suspects = Vec::new();
        for item in items {
            if let Some(miss) = of_whole.clone().or_else(|| carrier.miss(item)) {
                suspects.push(Suspect {
                    item: item.clone(),
                    miss,
                    exchange: exchange.cloned(),
                    is_models_doing: reply.is_some_and(|it| it.is_empty() || !it.ended_normally()),
                });
            }
        }
        suspects
    }
}

impl Suspect {
    fn seen(&self) -> Seen {
        if self.is_models_doing {
            Seen::Deviated
        } else {
            Seen::Violated
        }
    }

    fn into_problem(self, seen: Seen, trigger: String) -> Problem {
        let miss = self.miss;
        Problem {
            family: self.item.family(),
            seen,
            finding: Finding {
                trigger: Some(trigger),
                ..Finding::expected(miss.place, miss.expected, miss.actual)
            },
            exchange: self.exchange,
            because: None,
        }
    }
}
