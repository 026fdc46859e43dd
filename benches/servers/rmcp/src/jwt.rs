//! The least that checks a caller's JWT: signature, expiry, issuer and audience, against a key read once.

use std::sync::Arc;
use std::{env, fs};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

#[derive(serde::Deserialize)]
struct Claims {}

pub fn guard(router: Router, keys_file: &str) -> anyhow::Result<Router> {
    let keys: JwkSet = serde_json::from_slice(&fs::read(keys_file)?)?;
    let mut validation = Validation::new(Algorithm::RS256);
    validation.set_issuer(&[env::var("BENCH_ISSUER")?]);
    validation.set_audience(&[env::var("BENCH_AUDIENCE")?]);
    Ok(router.layer(from_fn_with_state(Arc::new((DecodingKey::from_jwk(&keys.keys[0])?, validation)), check)))
}

async fn check(
    State(rules): State<Arc<(DecodingKey, Validation)>>,
    request: Request,
    next: Next,
) -> Result<Response, StatusCode> {
    let token =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    jsonwebtoken::decode::<Claims>(token.unwrap_or_default(), &rules.0, &rules.1).or(Err(StatusCode::UNAUTHORIZED))?;
    Ok(next.run(request).await)
}
