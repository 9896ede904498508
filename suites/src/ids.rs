//! The ids of the checks that others wait for or point to. Any other id stands only in its check.

use loopproof_runner::CheckId;
use loopproof_wire::diff::Topic;
use loopproof_wire::tool::gemini::Environment;

/// Declares each constant, and `ALL`, with which the suite makes sure that every id has a check.
macro_rules! check_ids {
    ($($name:ident = $id:literal;)*) => {
        $(pub const $name: CheckId = CheckId::new($id);)*
        pub const ALL: &[CheckId] = &[$($name),*];
    };
}

check_ids! {
    ANSWERS = "entry/model/answers";
    SYSTEM_TEXT = "entry/input/system-text";
    IMAGE_SEEN = "entry/input/image-seen";
    USAGE = "entry/usage/adds-up";
    BODY_SIZE = "entry/limits/body-size";
    STATUS_KEPT = "entry/errors/status-kept";

    YIELDS_ACTION = "protocol/tool/yields-action";
    BROWSER_ENVIRONMENT = "protocol/tool/browser-environment";
    MOBILE_ENVIRONMENT = "protocol/tool/mobile-environment";
    DESKTOP_ENVIRONMENT = "protocol/tool/desktop-environment";
    EXCLUDED_ACTIONS = "protocol/tool/excluded-actions";
    INJECTION_DETECTION = "protocol/tool/injection-detection";
    SAFETY_POLICIES = "protocol/tool/safety-policies";
    CUSTOM_FUNCTIONS = "protocol/tool/custom-functions";
    CHOICE_HONOURED = "protocol/tool/choice-honoured";
    ON_TARGET = "protocol/action/on-target";
    ON_GRID = "protocol/action/on-grid";
    ACTION_FORM = "protocol/action/well-formed";
    DICTATED = "protocol/action/dictated-exactly";
    PARALLEL_CALLS = "protocol/action/parallel-calls";
    TEXT_BESIDE_CALL = "protocol/action/text-beside-call";
    DISTINCT_IDS = "protocol/action/distinct-ids";
    CONTINUES = "protocol/result/conversation-continues";
    FIELDS_ARRIVE = "protocol/result/fields-arrive";
    SCREENSHOT_ARRIVES = "protocol/result/screenshot-arrives";
    STAYS_WITH_CALL = "protocol/result/stays-with-its-call";
    DECISION = "protocol/safety/decision-reaches-client";
    ACKNOWLEDGEMENT = "protocol/safety/ack-reaches-model";
    BLOCK_IS_NOT_SUCCESS = "protocol/safety/block-is-not-success";
    SIGNATURE = "protocol/state/signature-survives";
    CHAIN = "protocol/state/chain-holds";
    STREAM_FORM = "protocol/stream/well-formed";
    ANY_TEXT = "protocol/content/any-text";
    ANY_VALUE = "protocol/content/any-value";
    ANY_SCHEMA = "protocol/content/any-schema";
    ANY_SETTING = "protocol/content/any-setting";
    ANY_SIZE = "protocol/content/any-size";
    ANY_ORDER = "protocol/content/any-order";
    ANY_STREAM_CUT = "protocol/content/any-stream-cut";
    ACTIONS_INTACT = "protocol/wire/actions-intact";
    HISTORY_INTACT = "protocol/wire/history-intact";
    UPSTREAM_ACCEPTS = "protocol/wire/upstream-accepts";
    OTHER_FIELDS = "protocol/wire/other-fields";
}

/// What a probe waits for if it only talks to the model.
pub const MODEL_ANSWERS: &[CheckId] = &[ANSWERS];
/// What a probe waits for if it uses the computer tool.
pub const TOOL_WORKS: &[CheckId] = &[ANSWERS, YIELDS_ACTION];

/// The check that reports a difference between a gateway's two sides, whichever probe shows it.
pub fn check_for(topic: Topic) -> CheckId {
    match topic {
        Topic::System => SYSTEM_TEXT,
        Topic::Prompt => HISTORY_INTACT,
        Topic::Image => IMAGE_SEEN,
        Topic::Tool => YIELDS_ACTION,
        Topic::Environment(Environment::Browser) => BROWSER_ENVIRONMENT,
        Topic::Environment(Environment::Mobile) => MOBILE_ENVIRONMENT,
        Topic::Environment(Environment::Desktop) => DESKTOP_ENVIRONMENT,
        Topic::Exclusions => EXCLUDED_ACTIONS,
        Topic::InjectionDetection => INJECTION_DETECTION,
        Topic::Policies => SAFETY_POLICIES,
        Topic::Function | Topic::SchemaDetail => CUSTOM_FUNCTIONS,
        Topic::ToolChoice => CHOICE_HONOURED,
        Topic::Call => ACTIONS_INTACT,
        Topic::CallId => DISTINCT_IDS,
        Topic::StrayResult => STAYS_WITH_CALL,
        Topic::Decision => DECISION,
        Topic::Acknowledgement => ACKNOWLEDGEMENT,
        Topic::Signature => SIGNATURE,
        Topic::Chain => CHAIN,
        Topic::ResultField => FIELDS_ARRIVE,
        Topic::ResultImage => SCREENSHOT_ARRIVES,
        Topic::Text => TEXT_BESIDE_CALL,
        Topic::Ending => BLOCK_IS_NOT_SUCCESS,
        Topic::Usage => USAGE,
        Topic::Rejection => UPSTREAM_ACCEPTS,
        Topic::Thought
        | Topic::OutputLimit
        | Topic::Injected
        | Topic::OwnContent
        | Topic::Other => OTHER_FIELDS,
    }
}
