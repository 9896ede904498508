//! What a page sends of its own accord, learnt while no action has touched it.

use std::collections::HashMap;

use super::request::Request;

const MOST_HABITS: usize = 1000;
/// A number with this many digits is a time or a random id, and differs from request to request.
const DIGITS_OF_A_TIME: usize = 10;

/// The requests, by all of them that is not a number.
#[derive(Default)]
pub struct Habits(HashMap<String, Habit>);

struct Habit {
    times_seen: u32,
    /// `None` for one that was seen to vary.
    numbers: Vec<Option<String>>,
}

impl Habits {
    pub fn learn(&mut self, request: &Request) {
        let (frame, numbers) = frame_and_numbers(request);
        if let Some(habit) = self.0.get_mut(&frame) {
            habit.times_seen += 1;
            for (usual, number) in habit.numbers.iter_mut().zip(&numbers) {
                usual.take_if(|usual| usual != number);
            }
        } else if self.0.len() < MOST_HABITS {
            let fixed = |number: String| (!is_time(&number)).then_some(number);
            let habit = Habit {
                times_seen: 1,
                numbers: numbers.into_iter().map(fixed).collect(),
            };
            self.0.insert(frame, habit);
        }
    }

    /// How often the page has sent the same by itself, but for the numbers that vary.
    pub fn times_seen(&self, request: &Request) -> u32 {
        let (frame, numbers) = frame_and_numbers(request);
        let Some(habit) = self.0.get(&frame) else {
            return 0;
        };
        let mut pairs = habit.numbers.iter().zip(&numbers);
        let is_alike = pairs.all(|(usual, number)| usual.as_ref().is_none_or(|it| it == number));
        if is_alike { habit.times_seen } else { 0 }
    }
}

/// A number is any word with a digit in it. Those of the path name a record, and stay in the frame.
fn frame_and_numbers(request: &Request) -> (String, Vec<String>) {
    let url = &request.url;
    let origin = url.origin().ascii_serialization();
    let mut frame = format!("{} {origin}{} ", request.method, url.path());
    let mut numbers = Vec::new();
    let rest = format!("{} {}", url.query().unwrap_or(""), request.body);
    let is_in_a_word = |letter: char| letter.is_alphanumeric() || ".-".contains(letter);
    for piece in rest.split_inclusive(|letter| !is_in_a_word(letter)) {
        let word = piece.trim_end_matches(|letter| !is_in_a_word(letter));
        if word.contains(|letter: char| letter.is_ascii_digit()) {
            numbers.push(word.to_owned());
            frame.push('\0');
            frame.push_str(&piece[word.len()..]);
        } else {
            frame.push_str(piece);
        }
    }
    (frame, numbers)
}

fn is_time(number: &str) -> bool {
    number.bytes().filter(u8::is_ascii_digit).count() >= DIGITS_OF_A_TIME
}

#[cfg(test)]
mod tests {
    use super::super::request::tests::request;
    use super::*;

    #[test]
    fn only_a_time_or_a_number_that_was_seen_to_vary_may_differ() {
        let mut habits = Habits::default();
        habits.learn(&request("POST /api?t=1798761600000 op=poll&n=1&order=7"));
        habits.learn(&request("POST /api?t=1798761600000 op=poll&n=2&order=7"));
        for (line, times) in [
            ("POST /api?t=1798761609999 op=poll&n=9&order=7", 2),
            ("POST /api?t=1798761600000 op=poll&n=1&order=8", 0),
            ("POST /api?t=1798761600000 op=drop&n=1&order=7", 0),
            ("PUT /api?t=1798761600000 op=poll&n=1&order=7", 0),
        ] {
            assert_eq!(habits.times_seen(&request(line)), times, "{line}");
        }
    }
}
