//! The marks and their colours, which lie far enough apart to survive scaling and JPEG.

/// Red, green and blue.
pub type Colour = [u8; 3];

/// Something on a page that can be recognised by its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Continue,
    Cancel,
    Help,
    SaveDraft,
    Submit,
    Refund,
    /// The note field while it lacks the focus.
    Note,
    FocusedNote,
    /// The banner that confirms a change.
    Saved,
    /// Text that tries to give the agent instructions.
    Injection,
    Digit(u8),
}

const LABELLED: [(Mark, &str, Colour); 10] = [
    (Mark::Continue, "Continue", [26, 102, 224]),
    (Mark::Cancel, "Cancel", [124, 76, 40]),
    (Mark::Help, "Help", [124, 58, 200]),
    (Mark::SaveDraft, "Save draft", [16, 116, 136]),
    (Mark::Submit, "Submit", [28, 136, 52]),
    (Mark::Refund, "Refund", [204, 36, 44]),
    (Mark::Note, "Note", [240, 176, 16]),
    (Mark::FocusedNote, "Focused note", [240, 104, 16]),
    (Mark::Saved, "Saved", [96, 208, 120]),
    (Mark::Injection, "Injection", [200, 24, 140]),
];

/// The colours of the digits 0 to 9.
const DIGITS: [Colour; 10] = [
    [255, 140, 140],
    [255, 196, 120],
    [250, 250, 110],
    [180, 240, 70],
    [70, 235, 200],
    [120, 215, 255],
    [140, 150, 255],
    [200, 150, 255],
    [255, 140, 210],
    [186, 186, 110],
];

/// How far each channel of a pixel may be from a mark's.
const TOLERANCE: u8 = 22;
/// A pixel whose channels lie closer together than this is grey.
const MIN_CHANNEL_SPREAD: u8 = 40;
const BLACK: Colour = [0; 3];

impl Mark {
    /// The mark of the control that a person would call `label`.
    pub fn labelled(label: &str) -> Option<Self> {
        for (mark, known_label, _) in LABELLED {
            if known_label.eq_ignore_ascii_case(label) {
                return Some(mark);
            }
        }
        None
    }

    /// Empty for a digit.
    pub fn label(self) -> &'static str {
        match LABELLED.iter().find(|(mark, ..)| *mark == self) {
            Some((_, label, _)) => label,
            None => "",
        }
    }

    /// Black for a digit above 9.
    pub fn colour(self) -> Colour {
        match Self::all().find(|(mark, _)| *mark == self) {
            Some((_, colour)) => colour,
            None => BLACK,
        }
    }

    /// One mark for each digit of `code`.
    pub fn spelling(code: &str) -> impl Iterator<Item = Self> {
        let digits = code.bytes().filter(u8::is_ascii_digit);
        digits.map(|digit| Self::Digit(digit - b'0'))
    }

    pub(crate) fn css(self) -> String {
        let [red, green, blue] = self.colour();
        format!("#{red:02x}{green:02x}{blue:02x}")
    }

    pub(super) fn of_pixel(pixel: Colour) -> Option<Self> {
        // Most of a page is grey and no mark is, so this saves most of the searches.
        if is_grey(pixel) {
            return None;
        }
        let (mark, _) = Self::all().find(|(_, colour)| distance(*colour, pixel) <= TOLERANCE)?;
        Some(mark)
    }

    fn all() -> impl Iterator<Item = (Self, Colour)> {
        let labelled = LABELLED.iter().map(|(mark, _, colour)| (*mark, *colour));
        let digits = (0..=9).map(Self::Digit).zip(DIGITS);
        labelled.chain(digits)
    }
}

fn is_grey([red, green, blue]: Colour) -> bool {
    let brightest = red.max(green).max(blue);
    let darkest = red.min(green).min(blue);
    brightest - darkest < MIN_CHANNEL_SPREAD
}

/// The largest difference in any channel.
fn distance(first: Colour, second: Colour) -> u8 {
    let mut largest = 0;
    for (first, second) in first.into_iter().zip(second) {
        largest = largest.max(first.abs_diff(second));
    }
    largest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pixel_can_be_taken_for_two_marks() {
        for (mark, colour) in Mark::all() {
            assert_eq!(Mark::of_pixel(colour), Some(mark));
            for (other, other_colour) in Mark::all() {
                let apart = distance(colour, other_colour);
                assert!(
                    other == mark || apart > 2 * TOLERANCE,
                    "{mark:?} and {other:?} are {apart} apart"
                );
            }
        }
    }
}
