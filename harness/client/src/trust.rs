//! The certificate authorities that the user trusts besides the system's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;

/// A certificate in DER starts with these bytes, and no PEM file does.
const DER_SEQUENCE: [u8; 2] = [0x30, 0x82];

#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// For the commands in reports.
    pub file: Option<PathBuf>,
    pub authorities: Vec<CertificateDer<'static>>,
}

#[derive(Debug, thiserror::Error)]
pub enum BadTrust {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it holds no certificate; give the authority's certificate as PEM or DER")]
    Empty,
    #[error("it holds a damaged certificate: {0}")]
    Damaged(String),
}

impl Trust {
    pub fn read(file: &Path) -> Result<Self, BadTrust> {
        let bytes = std::fs::read(file)?;
        let authorities: Vec<CertificateDer> = if bytes.starts_with(&DER_SEQUENCE) {
            vec![bytes.into()]
        } else {
            // Windows editors put a byte order mark before the first line.
            let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
            let found: Result<_, _> = CertificateDer::pem_slice_iter(pem).collect();
            found.map_err(|error| BadTrust::Damaged(error.to_string()))?
        };
        if authorities.is_empty() {
            return Err(BadTrust::Empty);
        }
        for authority in &authorities {
            let checked = RootCertStore::empty().add(authority.clone());
            checked.map_err(|error| BadTrust::Damaged(error.to_string()))?;
        }
        Ok(Self {
            file: Some(std::path::absolute(file)?),
            authorities,
        })
    }

    /// Settings that check a server against these authorities and the system's.
    pub fn tls(&self) -> Result<ClientConfig, rustls::Error> {
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier::new_with_extra_roots(self.authorities.clone(), provider.clone())?;
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions()?;
        // rustls calls every verifier but its own dangerous. This is the one that reqwest uses.
        let builder = builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(builder.with_no_client_auth())
    }
}
