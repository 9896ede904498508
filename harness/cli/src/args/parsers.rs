//! Reads the values of flags.

use std::net::{SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use loopproof_client::{BadTrust, Trust};
use strum::VariantArray;

const LEAST_SECONDS: f64 = 0.001;
const MOST_SECONDS: f64 = 86_400.0;

/// The name of one of an enum's variants. `--help` lists them.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + ToString + FromStr<Err = strum::ParseError> + Clone + Send + Sync,
{
    let names = T::VARIANTS.iter().map(T::to_string);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

/// `HOST:PORT`, also with `http://` before it, or a port alone.
pub fn address(text: &str) -> Result<SocketAddr> {
    let text = text.trim().trim_start_matches("http://");
    let text = text.trim_end_matches('/');
    if let Ok(port) = text.trim_start_matches(':').parse::<u16>() {
        return Ok(SocketAddr::from(([127, 0, 0, 1], port)));
    }
    let addresses = text
        .to_socket_addrs()
        .map_err(|error| anyhow!("{error}; write it like 127.0.0.1:9000"))?;
    // A name such as `localhost` has both kinds of address. IPv4 is preferred.
    addresses
        .min_by_key(SocketAddr::is_ipv6)
        .context("it names no address")
}

/// A number of seconds, with or without an `s` after it.
pub fn seconds(text: &str) -> Result<Duration> {
    match text.trim_end_matches('s').parse() {
        Ok(seconds @ LEAST_SECONDS..=MOST_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
        _ => bail!("give a number of seconds, more than 0 and at most {MOST_SECONDS}"),
    }
}

/// A number from 0 to 1.
pub fn share(text: &str) -> Result<f64> {
    match text.parse() {
        Ok(share @ 0.0..=1.0) => Ok(share),
        _ => bail!("give a number from 0 to 1"),
    }
}

pub fn authorities(file: &str) -> Result<Trust, BadTrust> {
    Trust::read(file.as_ref())
}
