//! Base64 as protobuf JSON writes and reads it.

use base64_simd::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

pub fn encode(bytes: &[u8]) -> String {
    STANDARD.encode_to_string(bytes)
}

/// Takes either alphabet, padded or not. `None` if the text is not base64.
pub fn decode(text: &str) -> Option<Vec<u8>> {
    let unpadded = text.trim_end_matches('=');
    if let Ok(bytes) = STANDARD_NO_PAD.decode_to_vec(unpadded) {
        return Some(bytes);
    }
    URL_SAFE_NO_PAD.decode_to_vec(unpadded).ok()
}
