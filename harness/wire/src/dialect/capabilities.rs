//! What a dialect has and lacks. Checks ask about these, and never for a dialect by name.

use serde::Deserialize;
use strum::{Display, EnumString, VariantArray};

#[derive(Debug)]
pub struct Capabilities {
    /// As in messages: "the reply is not in the … dialect".
    pub name: &'static str,
    /// Where the dialect may be found under an endpoint's prefix, the most likely first.
    pub base_paths: &'static [&'static str],
    /// The last segments of the base paths that the vendor's SDKs choose between, if they do.
    pub api_versions: Option<[&'static str; 2]>,
    /// How the vendor's SDK sends the key.
    pub sdk_auth: Auth,
    /// Other ways to send it that are worth trying.
    pub other_auths: &'static [Auth],
    pub chaining: Option<Chaining>,
    /// `None` if the model listing is one page.
    pub paging: Option<Paging>,
    /// `None` unless the dialect has both ways to say how much the model thinks.
    pub thinking: Option<Thinking>,
    /// The tool and its results have one documented form. Otherwise a run has to find one.
    pub has_standard_tool: bool,
    /// Input and output add up to the total. Otherwise thinking may be counted in the total alone.
    pub has_exact_usage: bool,
    /// The vendor's refusals of invalid values are on record.
    pub has_recorded_refusals: bool,
    /// Keys may be written in snake case as well as in camel case.
    pub has_two_key_cases: bool,
    /// A stream can be asked for as one JSON array.
    pub has_array_streams: bool,
    /// A stream may end with `data: [DONE]`.
    pub has_done_event: bool,
    /// The vendor's SDKs take comment lines in a stream.
    pub allows_stream_comments: bool,
}

/// How a turn continues a stored one by its id, in place of the history.
#[derive(Clone, Copy, Debug)]
pub struct Chaining {
    /// The dialect's clients chain unless told otherwise.
    pub is_usual: bool,
    pub id_prefix: &'static str,
}

/// The query parameters that page through the model listing.
#[derive(Clone, Copy, Debug)]
pub struct Paging {
    pub size: &'static str,
    pub token: &'static str,
}

/// The places of the two settings of thinking, as an `OwnField` names them.
#[derive(Clone, Copy, Debug)]
pub struct Thinking {
    pub budget: &'static str,
    pub level: &'static str,
}

/// How the key is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, Deserialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Auth {
    /// `x-goog-api-key`.
    Header,
    Bearer,
    /// `?key=`.
    Query,
    /// No key is sent, for a gateway that has none.
    None,
}

impl Capabilities {
    /// What Gemini's own two dialects have in common.
    pub(super) const GEMINI: Self = Self {
        name: "gemini",
        base_paths: &["/v1beta", "/v1"],
        api_versions: Some(["v1", "v1beta"]),
        sdk_auth: Auth::Header,
        other_auths: &[Auth::Bearer, Auth::Query],
        chaining: None,
        paging: Some(Paging {
            size: "pageSize",
            token: "pageToken",
        }),
        thinking: None,
        has_standard_tool: true,
        has_exact_usage: true,
        has_recorded_refusals: true,
        has_two_key_cases: false,
        has_array_streams: false,
        has_done_event: false,
        allows_stream_comments: false,
    };

    /// What the OpenAI-style dialects have in common.
    pub(super) const OPENAI_STYLE: Self = Self {
        name: "openai",
        base_paths: &["/v1", "/v1beta/openai", ""],
        api_versions: None,
        sdk_auth: Auth::Bearer,
        other_auths: &[],
        chaining: None,
        paging: None,
        thinking: None,
        has_standard_tool: false,
        has_exact_usage: false,
        // A gateway turns them into generateContent, whose parser then refuses.
        has_recorded_refusals: true,
        has_two_key_cases: false,
        has_array_streams: false,
        has_done_event: true,
        allows_stream_comments: true,
    };
}
