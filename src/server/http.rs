//! Accepts connections and puts each route behind its guard.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_ENCODING;
use axum::http::{Method, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use nix::errno::Errno;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tower_http::decompression::RequestDecompressionLayer;

use super::connections::Connections;
use crate::api::access::{self, Access};
use crate::api::{self, Route};
use crate::monitor::Monitor;
use crate::turn::Door;
use crate::web;

/// How often to look for room while every connection is at work.
const NO_ROOM: Duration = Duration::from_millis(20);
/// How long a connection may take to send a request's headers, or lie idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const DRAIN: Duration = Duration::from_secs(3);

pub fn routes() -> Vec<Route> {
    api::routes().into_iter().chain(web::routes()).collect()
}

struct Guard {
    monitor: Monitor,
    access: Access,
    parameters: Option<Vec<String>>,
}

async fn guard(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let allowed = match guard.access {
        Access::Page(scope) => return web::admit(&guard.monitor, scope, request, next).await,
        Access::Api(scope) => {
            let headers = request.headers();
            let caller = access::authorize(&guard.monitor.config(), headers, access::bearer(headers), scope);
            caller.map(|caller| _ = request.extensions_mut().insert(caller))
        }
        Access::Open | Access::Ingest => Ok(()),
    };
    let understood =
        guard.parameters.as_ref().map_or(Ok(()), |known| api::refuse_unknown(request.uri().query(), known));
    match allowed.and(understood) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    }
}

/// It may be a Healthchecks ping, which has no prefix. If not, a browser is told so in a page.
async fn elsewhere(monitor: State<Monitor>, request: Request) -> Response {
    let in_browser = request
        .headers()
        .get("sec-fetch-dest")
        .is_some_and(|use_as| use_as == "document")
        .then(|| request.uri().clone());
    match (api::ping(monitor, request).await, in_browser) {
        (Err(refusal), Some(uri)) => web::PageContext::stranger(&uri).refuse(refusal),
        (outcome, _) => outcome.into_response(),
    }
}

fn router(monitor: Monitor) -> Router {
    let guarded = |router: Router<Monitor>, route: Route| {
        let checks = Arc::new(Guard { monitor: monitor.clone(), access: route.access, parameters: route.parameters() });
        router.route(route.path, route.handler.route_layer(from_fn_with_state(checks, guard)))
    };
    routes()
        .into_iter()
        .fold(Router::new(), guarded)
        .fallback(elsewhere)
        .layer(from_fn_with_state(monitor.clone(), super::patience::limit))
        .layer(RequestDecompressionLayer::new())
        .with_state(monitor)
}

/// A proxy may pass the path of `external_url` on, or take it off.
fn strip_prefix(monitor: &Monitor, uri: &mut Uri) {
    let config = monitor.config();
    let prefix = config.external_url.as_deref().and_then(|url| url.splitn(4, '/').nth(3));
    let rest = prefix.and_then(|prefix| uri.path_and_query()?.as_str().get(1..)?.strip_prefix(prefix));
    // Without its last slash, every relative link would miss.
    let rest = rest.map(|rest| if rest.is_empty() || rest.starts_with('?') { "/into-prefix" } else { rest });
    if let Some(inner) = rest.filter(|rest| rest.starts_with('/')).and_then(|rest| rest.parse().ok()) {
        *uri = inner;
    }
}

fn answer(outcome: impl IntoResponse) -> Result<Response, Infallible> {
    Ok(outcome.into_response())
}

/// The next connection, once there is room for it. Meanwhile it vouches that senders can get in, for as long as they can.
async fn accept(listener: &TcpListener, connections: &Connections, monitor: &Monitor) -> TcpStream {
    let mut has_warned = false;
    loop {
        match tokio::time::timeout(Door::TICK.to_std(), listener.accept()).await {
            Err(_) => monitor.door_is_open(),
            Ok(Ok((stream, _))) => {
                let mut has_waited = false;
                while connections.is_full() && !connections.evict().await {
                    has_waited = true;
                    tokio::time::sleep(NO_ROOM).await;
                }
                if !has_waited {
                    monitor.door_is_open();
                }
                return stream;
            }
            Ok(Err(cause)) => {
                let lacks_files =
                    matches!(cause.raw_os_error().map(Errno::from_raw), Some(Errno::EMFILE | Errno::ENFILE));
                if lacks_files && connections.evict().await {
                    continue;
                }
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!("cannot accept a connection: {cause}");
                }
                tokio::time::sleep(NO_ROOM).await;
            }
        }
    }
}

pub async fn serve(listener: TcpListener, monitor: Monitor, stop: CancellationToken) {
    let (mut configs, doorman) = (monitor.watch_config(), monitor.clone());
    let routed = TowerToHyperService::new(router(monitor.clone()));
    let service = service_fn(move |mut request: hyper::Request<Incoming>| {
        strip_prefix(&monitor, request.uri_mut());
        // Events check their own access, and the router's layers would cost more than they do.
        let is_plain = !request.headers().contains_key(CONTENT_ENCODING);
        match request.uri().path() {
            api::EVENTS if is_plain && request.method() == Method::POST && request.uri().query().is_none() => {
                api::events(State(monitor.clone()), request.map(Body::new)).map(answer).boxed().left_future()
            }
            path if is_plain && path.starts_with("/ping/") => {
                api::ping(State(monitor.clone()), request.map(Body::new)).map(answer).boxed().left_future()
            }
            _ => routed.call(request).right_future(),
        }
    });
    let (open, connections) = (GracefulShutdown::new(), Connections::new());
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(64 << 10).writev(false);
    // Ends a connection whose peer has stopped reading its answer.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::socket::setsockopt(
        &listener,
        nix::sys::socket::sockopt::TcpUserTimeout,
        &(HEADER_TIMEOUT.as_millis() as u32),
    );
    let mut tls = configs.borrow_and_update().tls.as_ref().and_then(|tls| super::tls::acceptor(tls).ok());
    doorman.door_is_open();
    while let Some(stream) = stop.run_until_cancelled(accept(&listener, &connections, &doorman)).await {
        let _ = stream.set_nodelay(true);
        // A reload brings a renewed certificate.
        if tls.is_some() && configs.has_changed().unwrap_or(false) {
            tls = configs.borrow_and_update().tls.as_ref().and_then(|tls| super::tls::acceptor(tls).ok()).or(tls);
        }
        let (http, service, watcher, place) = (http.clone(), service.clone(), open.watcher(), connections.admit());
        let activity = place.activity.clone();
        let service = service_fn(move |request| {
            let activity = activity.clone();
            activity.works();
            service.call(request).inspect(move |_| activity.rests())
        });
        match tls.clone() {
            None => tokio::spawn(place.hold(watcher.watch(http.serve_connection(TokioIo::new(stream), service)))),
            Some(tls) => tokio::spawn(place.hold(async move {
                if let Ok(Ok(stream)) = tokio::time::timeout(HEADER_TIMEOUT, tls.accept(stream)).await {
                    drop(watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await);
                }
            })),
        };
    }
    // A replica that leaves has the leader to take its senders.
    if doorman.is_leader() {
        doorman.close_door();
    }
    drop(listener);
    let _ = tokio::time::timeout(DRAIN, open.shutdown()).await;
}
