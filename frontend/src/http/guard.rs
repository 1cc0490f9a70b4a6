//! Who gets an answer.

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use paradyn_api::contact::Token;
use subtle::ConstantTimeEq;

const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// Turns away what another site's page makes a browser send.
pub async fn from_here(request: Request, next: Next) -> Response {
    let mut response = match refusal(request.headers()) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
    response
}

/// The port is free to differ from ours: that is the near end of an ssh tunnel.
fn refusal(headers: &HeaderMap) -> Option<&'static str> {
    let host = headers.get(header::HOST).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let is_loopback =
        |it: Authority| LOOPBACK.iter().any(|name| it.host().eq_ignore_ascii_case(name));
    if !host.parse().is_ok_and(is_loopback) {
        return Some("Ask for 127.0.0.1, through an ssh tunnel if need be.\n");
    }
    let is_foreign = |origin: &HeaderValue| {
        !origin.as_bytes().eq_ignore_ascii_case(format!("http://{host}").as_bytes())
    };
    (headers.get_all(header::ORIGIN).iter().any(is_foreign))
        .then_some("Requests from other sites are refused.\n")
}

/// Turns away those without the token. It is no cookie, since every port of a host gets those.
pub async fn with_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok());
    let given =
        given.and_then(|it| it.split_once(' ')).filter(|it| it.0.eq_ignore_ascii_case("bearer"));
    if given.is_some_and(|(_, given)| given.trim().as_bytes().ct_eq(token.0.as_bytes()).into()) {
        return next.run(request).await;
    }
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    (StatusCode::UNAUTHORIZED, challenge, "The token is missing, or is not this run's.\n")
        .into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(host: Option<&'static str>, origin: Option<&'static str>) -> bool {
        let given = [(header::HOST, host), (header::ORIGIN, origin)].into_iter();
        let headers =
            given.filter_map(|(name, value)| Some((name, HeaderValue::from_static(value?))));
        refusal(&headers.collect()).is_none()
    }

    #[test]
    fn only_loopback_names_pass_on_any_port() {
        for host in ["127.0.0.1:7000", "LocalHost:9", "[::1]:7000", "localhost"] {
            assert!(passes(Some(host), None), "{host}");
        }
        for host in ["site.test:7000", "localhost.site.test", "127.0.0.1.site.test:7000", ""] {
            assert!(!passes(Some(host), None), "{host}");
        }
        assert!(!passes(None, None));
    }

    #[test]
    fn an_origin_must_be_the_host_with_its_port() {
        let host = Some("127.0.0.1:7000");
        assert!(passes(host, Some("http://127.0.0.1:7000")));
        for origin in ["http://127.0.0.1:7001", "http://site.test", "null"] {
            assert!(!passes(host, Some(origin)), "{origin}");
        }
    }
}
