//! The HTTPS socket. Nothing here knows Azure.

use std::future::IntoFuture;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::Error;
use crate::cloud::Cloud;
use crate::http::{MAX_BODY_BYTES, Request};

type Connection = (TlsStream<TcpStream>, SocketAddr);

pub struct Socket {
    pub port: u16,
    pub certificate_pem: String,
    tcp: TcpListener,
    tls: TlsAcceptor,
    /// Side by side, so that one silent client does not hold up the rest.
    handshakes: JoinSet<std::io::Result<Connection>>,
}

/// Dropping this closes the port and its connections.
pub struct Running {
    _stop: oneshot::Sender<()>,
}

impl Socket {
    pub async fn bind(port: u16) -> Result<Self, Error> {
        let failed = |source| Error::Listen { port, source };
        let address = (Ipv4Addr::LOCALHOST, port);
        let tcp = TcpListener::bind(address).await.map_err(failed)?;

        // Not a CA: webpki refuses a CA as a server's own certificate.
        let mut params = CertificateParams::new(["localhost".into(), "127.0.0.1".into()])?;
        let name = "poolwright emulator";
        params.distinguished_name.push(DnType::CommonName, name);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let certificate = params.self_signed(&key)?;
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?;

        Ok(Self {
            port: tcp.local_addr().map_err(failed)?.port(),
            certificate_pem: certificate.pem(),
            tcp,
            tls: Arc::new(config).into(),
            handshakes: JoinSet::new(),
        })
    }

    pub fn serve(self, cloud: Arc<Cloud>) -> Running {
        let (stop, stopped) = oneshot::channel();
        // One handler, because Azure's paths match in any case and axum's routes do not.
        let router = Router::new().fallback(handle).with_state(cloud);
        let server = axum::serve(self, router).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
        tokio::spawn(server.into_future());
        Running { _stop: stop }
    }
}

impl Listener for Socket {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> Connection {
        loop {
            tokio::select! {
                (stream, peer) = Listener::accept(&mut self.tcp) => {
                    let tls = self.tls.clone();
                    self.handshakes.spawn(async move {
                        stream.set_nodelay(true)?;
                        Ok((tls.accept(stream).await?, peer))
                    });
                }
                Some(handshake) = self.handshakes.join_next() => {
                    if let Ok(Ok(connection)) = handshake {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}

async fn handle(State(cloud): State<Arc<Cloud>>, request: axum::extract::Request) -> Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, MAX_BODY_BYTES).await.ok();
    cloud.answer(&Request::new(head, body)).into_response()
}
