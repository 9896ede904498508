//! Decides which of a page's requests go on, and which are held until they are approved.
//!
//! What a page sends before an action touches it is its own, and is learnt as a habit. After that,
//! whatever may change the site and is no such habit is held, since an action may be behind it.

mod habits;
mod ledger;
mod request;
mod timers;
mod wording;

use std::collections::VecDeque;

use tokio::time::Instant;
use url::{Origin, Url};

use self::habits::Habits;
use self::ledger::Ledger;
pub use self::request::{BadPattern, Channel, Request, RequestPattern, SOCKET_METHOD};
use self::timers::Timers;
use self::wording::{Verbs, is_a_command, is_graphql_query, is_telemetry};
use super::options::TabOptions;

pub struct Traffic {
    origins: Vec<Origin>,
    harmless: Vec<RequestPattern>,
    guarded: Vec<RequestPattern>,
    habits: Habits,
    pub timers: Timers,
    pub ledger: Ledger,
    /// Oldest first.
    pub held: VecDeque<Held>,
    /// The run is over, so nobody is left to approve.
    pub is_closed: bool,
    /// From the input of an action until the screenshot after it.
    pub is_acting: bool,
    has_acted: bool,
    /// No action has touched the newest page since it was loaded.
    pub is_fresh: bool,
    /// The newest page's address, and that of the touched one before it.
    page: String,
    left_page: String,
    /// Of the element that the latest action met.
    label: String,
    typed: Vec<String>,
}

/// Who in the browser sends a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// Or a frame or worker of it.
    NewestPage,
    OlderPage,
    /// A service worker or shared worker, which outlives pages.
    SharedWorker,
}

/// A request, and what is known of where it comes from.
pub struct Outgoing<'a> {
    pub request: &'a Request,
    pub sender: Sender,
    pub referrer: &'a str,
    /// The newest page is being replaced.
    pub is_leaving: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    /// It is bound elsewhere, or it is the page's own business.
    Own,
    Harmless,
    Hold,
}

/// A request that waits for an approval.
pub struct Held {
    pub request: Request,
    pub cause: Cause,
    pub(super) ticket: Ticket,
}

/// What brought a held request about, as far as its time tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    LatestAction,
    EarlierAction,
    Unclear,
}

/// How a held request is let go.
pub(super) struct Ticket {
    pub session: String,
    pub network_id: String,
    pub hold: Hold,
}

pub(super) enum Hold {
    Request { id: String },
    Message { script_context: u64, number: u64 },
}

impl Traffic {
    pub fn new(options: &TabOptions) -> Self {
        Self {
            origins: options.origins.clone(),
            harmless: options.harmless_requests.clone(),
            guarded: options.guarded_requests.clone(),
            habits: Habits::default(),
            timers: Timers::new(Instant::now()),
            ledger: Ledger::default(),
            held: VecDeque::new(),
            is_closed: false,
            is_acting: false,
            has_acted: false,
            is_fresh: true,
            page: String::new(),
            left_page: String::new(),
            label: String::new(),
            typed: Vec::new(),
        }
    }

    pub fn begin_action(&mut self, label: &str, typed: Option<&str>) {
        self.is_acting = true;
        self.has_acted = true;
        self.is_fresh = false;
        self.label = label.to_owned();
        self.typed.extend(typed.map(String::from));
        self.timers.begin_action(Instant::now());
    }

    /// The newest page has got a new document from the site.
    pub fn begin_page(&mut self, url: &str) {
        let before = std::mem::replace(&mut self.page, url.to_owned());
        if !self.is_fresh {
            self.left_page = before;
        }
        self.is_fresh = true;
        self.timers.begin_page(Instant::now());
    }

    /// The same document has another address.
    pub fn move_page(&mut self, url: &str) {
        self.page = url.split('#').next().unwrap_or(url).to_owned();
    }

    pub fn judge(&mut self, outgoing: &Outgoing) -> Ruling {
        let request = outgoing.request;
        let is_named = |patterns: &[RequestPattern]| patterns.iter().any(|it| it.matches(request));
        // The proxy refuses it.
        if !self.is_allowed(&request.url) {
            return Ruling::Own;
        }
        if self.has_acted && is_named(&self.guarded) {
            return Ruling::Hold;
        }
        if is_named(&self.harmless) {
            return Ruling::Own;
        }
        if !self.has_acted || self.is_a_new_pages_own(outgoing) {
            if request.channel != Channel::Document && request.channel != Channel::Resource {
                self.habits.learn(request);
            }
            return if is_telemetry(request) {
                Ruling::Own
            } else {
                Ruling::Harmless
            };
        }
        self.judge_after_action(outgoing)
    }

    fn judge_after_action(&self, outgoing: &Outgoing) -> Ruling {
        let request = outgoing.request;
        let is_near_an_action = self.cause() != Cause::Unclear;
        // What a page sent once as it loaded, an action may send again to another end.
        let least_times = if is_near_an_action { 2 } else { 1 };
        if self.habits.times_seen(request) >= least_times {
            return Ruling::Own;
        }
        let is_farewell =
            request.channel == Channel::Beacon && (outgoing.is_leaving || self.is_fresh);
        let may_be_own = !is_near_an_action || is_farewell || request.channel == Channel::Socket;
        if may_be_own && is_telemetry(request) {
            return Ruling::Own;
        }
        let label = if is_near_an_action && !self.is_fresh {
            &self.label
        } else {
            ""
        };
        let may_change = if request.only_reads() {
            is_a_command(request, label, &self.typed, Verbs::All)
        } else {
            !is_graphql_query(request)
        };
        if may_change {
            Ruling::Hold
        } else {
            Ruling::Harmless
        }
    }

    /// A new page loads its data. It does not send a form or delete something, unless the action
    /// that led to it asked for that.
    fn is_a_new_pages_own(&self, outgoing: &Outgoing) -> bool {
        let request = outgoing.request;
        let is_from_left_page = outgoing.referrer == self.left_page
            && (self.left_page != self.page || request.channel == Channel::Beacon);
        let is_from_new_page = match outgoing.sender {
            Sender::NewestPage => !is_from_left_page,
            Sender::OlderPage => false,
            Sender::SharedWorker => outgoing.referrer == self.page,
        };
        self.is_fresh
            && is_from_new_page
            && request.channel != Channel::Document
            && request.method != "DELETE"
            && !is_a_command(request, "", &self.typed, Verbs::Destructive)
    }

    /// Of whatever is sent now.
    pub fn cause(&self) -> Cause {
        let now = Instant::now();
        let awaits_timers = self.timers.end_of_aftermath().is_some_and(|end| now < end);
        if self.timers.has_just_fired(false, now) {
            Cause::EarlierAction
        } else if self.is_acting || awaits_timers || self.timers.has_just_fired(true, now) {
            Cause::LatestAction
        } else {
            Cause::Unclear
        }
    }

    fn is_allowed(&self, url: &Url) -> bool {
        // A socket belongs to the origin of the pages at its host and port.
        let Origin::Tuple(scheme, host, port) = url.origin() else {
            return false;
        };
        let of_pages = Origin::Tuple(scheme.replace("ws", "http"), host, port);
        self.origins.contains(&of_pages)
    }
}
