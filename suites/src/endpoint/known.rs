//! What a run has found out about one dialect of an endpoint, and what a check may ask of it.

use std::sync::Arc;

use loopproof_client::{Endpoint, Route};
use loopproof_reports::{RunKind, Skip};
use loopproof_runner::Exemption;
use loopproof_wire::conversation::Conversation;
use loopproof_wire::dialect::{Auth, Dialect};
use loopproof_wire::services::Service;

/// A probe or check states what it needs. It never names a dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A run with `--upstream`, in which the upstream's replies can be dictated.
    BothSides,
    /// A run without it.
    OneSide,
    /// Turns can be chained by id.
    Chaining,
    /// A general model, and not the dedicated browser model.
    GeneralModel,
    /// The endpoint is meant to have keys.
    Keys,
    KeyInQuery,
    Listing,
    TwoApiVersions,
    TwoKeyCases,
    ArrayStreams,
    ThinkingBudget,
    /// The dialect has no standard form for the tool and its results.
    ChoiceOfForm,
}

/// The discovery stages fill it in. Each later probe gets a copy.
#[derive(Clone, Debug)]
pub struct Known {
    /// The route that is graded.
    pub route: Route,
    /// The model refuses requests without the tool, as the dedicated browser model does.
    pub tool_is_required: bool,
    /// The tool was seen to work on this route.
    pub tool_works: bool,
    /// The conversation in which it did, up to the model's action.
    pub first_action: Option<Arc<Conversation>>,
    /// A result loses its screenshot without a word, unless that is sent in a follow-up message.
    pub only_follow_up_works: bool,
    /// Why the dialect is taken to be absent, or to refuse the tool openly.
    pub not_offered: Option<String>,
    /// Nothing answers in this dialect, with the tool or without.
    pub is_absent: bool,
    /// Observations for the report that are not verdicts.
    pub notes: Vec<String>,
    /// To be told to the user at once, if every dialect has it.
    pub notice: Option<String>,
    kind: RunKind,
}

impl Known {
    pub fn before_run(endpoint: &Endpoint, dialect: Dialect, kind: RunKind) -> Self {
        Self {
            route: endpoint.first_route(dialect),
            tool_is_required: false,
            tool_works: false,
            first_action: None,
            only_follow_up_works: false,
            not_offered: None,
            is_absent: false,
            notes: Vec::new(),
            notice: None,
            kind,
        }
    }

    pub fn add_notes(&mut self, notes: &[String]) {
        for note in notes {
            if !self.notes.contains(note) {
                self.notes.push(note.clone());
            }
        }
    }

    pub fn lacks(&self, need: Need) -> Option<Exemption> {
        const NOT_IN_DIALECT: &str = "this dialect does not have this";
        let capabilities = self.route.dialect.capabilities();
        let is_minimal = Service::at(&self.route.base).is_some_and(|service| service.is_minimal);
        let why = match need {
            Need::BothSides if self.kind != RunKind::Through => {
                return Some(Exemption {
                    skip: Skip::OtherWay,
                    why: "only a run with --upstream can show this",
                });
            }
            Need::OneSide if self.kind == RunKind::Through => "both sides are seen",
            Need::ThinkingBudget if capabilities.thinking.is_none() => {
                return Some(Exemption {
                    skip: Skip::OtherWay,
                    why: "in this dialect, only a run with --upstream can show this",
                });
            }
            Need::Chaining if !self.route.chains => "this route keeps no state",
            Need::GeneralModel if self.tool_is_required => "the dedicated browser model lacks this",
            Need::KeyInQuery if !capabilities.other_auths.contains(&Auth::Query) => NOT_IN_DIALECT,
            Need::TwoApiVersions if capabilities.api_versions.is_none() => NOT_IN_DIALECT,
            Need::TwoKeyCases if !capabilities.has_two_key_cases => NOT_IN_DIALECT,
            Need::ArrayStreams if !capabilities.has_array_streams => NOT_IN_DIALECT,
            Need::ChoiceOfForm if capabilities.has_standard_tool => NOT_IN_DIALECT,
            Need::KeyInQuery | Need::TwoApiVersions | Need::Listing if is_minimal => {
                "this service does not have this"
            }
            Need::Keys | Need::KeyInQuery if self.route.auth == Auth::None => {
                "--auth none says that there are no keys"
            }
            _ => return None,
        };
        Some(Exemption::not_applicable(why))
    }
}
