//! One edit at one path, and what it makes of a body.

use std::fmt;

use wildmatch::WildMatch;

use crate::edit::Edit;
use crate::events::{self, Event};
use crate::path::Path;
use crate::relay::Place;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mutant {
    pub target: Target,
    pub edit: Edit,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub place: Place,
    /// In a stream, the kind of event.
    pub event: Option<String>,
    /// Empty for a whole event.
    pub path: Path,
}

impl Target {
    /// `[*]` in the glob means a list's items, as it does in a path.
    pub fn matches(&self, glob: &str) -> bool {
        let glob = glob.replace("[*]", "[]");
        let name = self.to_string().replace("[*]", "[]");
        WildMatch::new(&glob).matches(&name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { place, event, path } = self;
        match event {
            Some(event) if path.0.is_empty() => write!(out, "{place} {event}"),
            Some(event) => write!(out, "{place} {event} {path}"),
            None => write!(out, "{place} {path}"),
        }
    }
}

impl Mutant {
    /// The edited body, or `None` if the edit does not touch it.
    pub fn apply(&self, place: Place, body: &str) -> Option<String> {
        let steps = &self.target.path.0;
        if place != self.target.place {
            return None;
        }
        if place != Place::Stream {
            return self.edit.apply_to_text(body, steps);
        }
        let mut events = events::split(body);
        if steps.is_empty() {
            events = self.edit_whole(events);
        } else {
            self.edit_inside(&mut events);
        }
        let edited: String = events.into_iter().map(|event| event.text).collect();
        (edited != body).then_some(edited)
    }

    fn edit_inside(&self, events: &mut [Event]) {
        for event in events {
            if event.kind() == self.target.event
                && let Some(mut json) = event.json()
                && self.edit.apply(&mut json, &self.target.path.0)
            {
                event.set_json(&json);
            }
        }
    }

    /// To reorder an event is to send it after the next one.
    fn edit_whole(&self, events: Vec<Event>) -> Vec<Event> {
        let names = events::names(&events);
        let mut named = events.into_iter().zip(names);
        let mut edited = Vec::new();
        while let Some((event, name)) = named.next() {
            if name == self.target.event {
                match self.edit {
                    Edit::Drop => continue,
                    Edit::Repeat => edited.push(event.clone()),
                    Edit::Reorder => edited.extend(named.next().map(|(next, _)| next)),
                    Edit::Alter | Edit::Null => {}
                }
            }
            edited.push(event);
        }
        edited
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::path::Step;

    const A: &str = "event: a\r\ndata: {\"type\": \"a\", \"n\": 1}\r\n\r\n";
    const B: &str = "data: {\"type\": \"b\", \"n\": 1}\r\n\r\n";

    fn edited(edit: Edit, path: Path) -> Option<String> {
        let target = Target {
            place: Place::Stream,
            event: Some("a".into()),
            path,
        };
        Mutant { target, edit }.apply(Place::Stream, &[A, B].concat())
    }

    #[test]
    fn whole_events_are_dropped_repeated_and_reordered() {
        for (edit, expected) in [
            (Edit::Drop, &[B][..]),
            (Edit::Repeat, &[A, A, B]),
            (Edit::Reorder, &[B, A]),
        ] {
            assert_eq!(edited(edit, Path::default()), Some(expected.concat()));
        }
    }

    #[test]
    fn events_of_another_kind_keep_their_bytes() {
        let path = Path(vec![Step::Key("n".into())]);
        let expected = format!("event: a\r\ndata: {{\"type\":\"a\",\"n\":2}}\n\n{B}");
        assert_eq!(edited(Edit::Alter, path), Some(expected));
    }
}
