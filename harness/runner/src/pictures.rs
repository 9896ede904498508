//! Tells the pictures in a body from its words.

use loopproof_client::Exchange;
use loopproof_wire::conversation::Role;
use loopproof_wire::part::Part;

/// How a PNG and a JPEG begin in base64.
const IMAGE_STARTS: [&str; 2] = ["iVBORw0KGgo", "/9j/"];

/// The pictures of a request that we drew or took ourselves, in base64. Their bytes hold no secret,
/// and searching them for one would take most of a run's time.
#[derive(Default)]
pub(crate) struct OwnPictures<'a>(Vec<&'a str>);

impl<'a> OwnPictures<'a> {
    pub fn of(exchange: &'a Exchange) -> Self {
        let turns = exchange.conversation.iter().flat_map(|it| &it.turns);
        let ours = turns.filter(|turn| turn.role != Role::Model);
        let images = ours.flat_map(|turn| &turn.parts).flat_map(Part::images);
        Self(images.map(|image| &*image.base64).collect())
    }

    pub fn has(&self, base64: &str) -> bool {
        self.0.contains(&base64)
    }
}

/// The base64 of `text`, if that is a picture or a `data:` URL with one.
pub(crate) fn picture_in(text: &str) -> Option<&str> {
    let data = match text.strip_prefix("data:image/") {
        Some(url) => url.split_once(',')?.1,
        None => text,
    };
    IMAGE_STARTS
        .iter()
        .any(|start| data.starts_with(start))
        .then_some(data)
}
