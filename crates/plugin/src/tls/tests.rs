use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::*;
use crate::listener::tcp::Listener;

/// Like the CLI's: P-521, self-signed and marked as a CA.
fn identity() -> (rcgen::Certificate, KeyPair) {
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P521_SHA512).unwrap();
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    (params.self_signed(&key).unwrap(), key)
}

/// The server's verdict on a client: the protocol agreed, or why it refused.
async fn connect(
    version: &'static SupportedProtocolVersion,
    trusted: &rcgen::Certificate,
    presented: Option<(&rcgen::Certificate, &KeyPair)>,
) -> Result<Vec<u8>, rustls::Error> {
    let server = MutualTls::new(trusted.pem().as_bytes()).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(server.certificate.clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
        .with_protocol_versions(&[version])
        .unwrap()
        .with_root_certificates(roots);
    let mut config = match presented {
        None => builder.with_no_client_auth(),
        Some((certificate, key)) => {
            let key =
                crypto::aws_lc_rs::sign::any_ecdsa_type(&key.serialize_der().try_into().unwrap())
                    .unwrap();
            let pair = CertifiedKey::new(vec![certificate.der().clone()], key);
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
        }
    };
    config.alpn_protocols = vec![b"h2".to_vec()];

    let listener = Listener::bind().await.unwrap();
    let stream = TcpStream::connect(listener.address.strip_prefix("tcp|").unwrap())
        .await
        .unwrap();
    let (accepted, _client) = tokio::join!(
        server.acceptor.accept(listener.accept().await.unwrap()),
        TlsConnector::from(Arc::new(config)).connect("localhost".try_into().unwrap(), stream),
    );
    match accepted {
        Ok(stream) => Ok(stream.get_ref().1.alpn_protocol().unwrap().to_vec()),
        Err(error) => Err(error.downcast().unwrap()),
    }
}

#[tokio::test]
async fn only_the_holder_of_the_pinned_certificate_and_its_key_gets_in() {
    let (certificate, key) = identity();
    let (other_certificate, other_key) = identity();
    for version in [&TLS12, &TLS13] {
        for (presented, expected) in [
            (Some((&certificate, &key)), Ok(b"h2".to_vec())),
            (
                Some((&other_certificate, &other_key)),
                Err(CertificateError::UnknownIssuer.into()),
            ),
            (
                Some((&certificate, &other_key)),
                Err(CertificateError::BadSignature.into()),
            ),
            (None, Err(rustls::Error::NoCertificatesPresented)),
        ] {
            assert_eq!(connect(version, &certificate, presented).await, expected);
        }
    }
}

#[test]
fn a_broken_client_certificate_is_an_error() {
    assert!(matches!(
        MutualTls::new(b"not PEM"),
        Err(Error::ClientCertificate)
    ));
}
