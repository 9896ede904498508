//! Decides whether a run without `--url` or a config may check the built-in mock.
//!
//! The mock always passes. So a run never falls back to it once the user has said something that
//! only makes sense for a real endpoint: its pass would be taken for that endpoint's. The flags
//! that describe an endpoint, such as `--header`, are not here because clap requires `--url` for
//! them.

use anyhow::{Result, bail};

use crate::args::RunArgs;
use crate::endpoint::KEY_VARIABLE;

/// Names the endpoint for `drive` and for the cargo tests, but not for `run`.
const BASE_URL_VARIABLE: &str = "LOOPPROOF_BASE_URL";

pub fn refuse_if_meant_for_an_endpoint(args: &RunArgs) -> Result<()> {
    if is_set(BASE_URL_VARIABLE) {
        bail!(
            "{BASE_URL_VARIABLE} is set, which `run` does not read: \
             pass --url, or unset it to check the built-in mock"
        );
    }
    // A config can stand in for `--url` with these, so clap cannot require it for them.
    for (flag, is_given) in [
        ("--reference-url", args.reference_url.is_some()),
        ("--silence", args.silence.is_some()),
    ] {
        if is_given {
            bail!(
                "{flag} is for a real endpoint, but none is named: \
                 pass --url or --config, or drop {flag} to check the built-in mock"
            );
        }
    }
    // Either alone is fine: a key may always be set, and `--model` can pick a model of the mock.
    if args.endpoint.model.is_some() && is_set(KEY_VARIABLE) {
        bail!(
            "--model is given and {KEY_VARIABLE} is set, but --url is missing: \
             pass --url, or unset {KEY_VARIABLE} to check the built-in mock with this model"
        );
    }
    Ok(())
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}
