//! Says in plain words why a connection could not be made, and what to do about it.

use std::error::Error;

/// A sign in the libraries' own words, in lower case, and ours. The first that fits is taken.
const EXPLANATIONS: [(&str, &str); 9] = [
    (
        "unknownissuer",
        "the server's certificate is from an authority that this machine does not trust; \
         if that is your company's, pass the authority's certificate with --ca-cert FILE",
    ),
    (
        "causedasendentity",
        "the server shows an authority's certificate as its own; give it one that the authority \
         signed, and pass the authority's with --ca-cert FILE",
    ),
    (
        "not valid for name",
        "the server's certificate is for another name; use that name in the URL",
    ),
    (
        "certificate expired",
        "the server's certificate has expired, or this machine's clock is wrong",
    ),
    (
        "corrupt message",
        "the server does not speak TLS on this port; try http:// or another port",
    ),
    (
        "proxy authorization required",
        "the proxy wants a user name and password; put them in the URL in HTTPS_PROXY",
    ),
    (
        "tunnel error",
        "the proxy in HTTPS_PROXY did not open a way to the host; \
         check that variable, or name the host in NO_PROXY",
    ),
    (
        "dns error",
        "the host's name is not known; check its spelling and your VPN, \
         or set HTTPS_PROXY if your network needs a proxy",
    ),
    (
        "connection refused",
        "nothing listens there; check the port, and that the server is running",
    ),
];

/// The error must not hold a URL, since that may hold a key.
pub fn explain(error: &dyn Error) -> String {
    let mut chain = error.to_string();
    let mut innermost = error;
    while let Some(inner) = innermost.source() {
        chain += &format!(": {inner}");
        innermost = inner;
    }
    let chain = chain.to_lowercase();
    match EXPLANATIONS.iter().find(|(sign, _)| chain.contains(sign)) {
        Some((_, words)) => format!("{words} ({innermost})"),
        None => innermost.to_string(),
    }
}
