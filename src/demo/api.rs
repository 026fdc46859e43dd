//! The REST API that the demo wraps. It knows nothing of MCP.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone)]
struct Orders(Arc<Mutex<Vec<Value>>>);

type Reply = Result<Json<Value>, (StatusCode, &'static str)>;

#[derive(Deserialize)]
struct Filter {
    status: Option<String>,
}

#[derive(Deserialize)]
struct Cancellation {
    reason: String,
}

pub fn router() -> Router {
    let orders = vec![
        json!({"id": 1, "customer": "Ada", "status": "shipped", "total_cents": 4200, "warehouse_bin": "A-17"}),
        json!({"id": 2, "customer": "Grace", "status": "open", "total_cents": 1999, "warehouse_bin": "C-02"}),
    ];
    Router::new()
        .route("/api/orders", get(list))
        .route("/api/orders/{id}", get(read))
        .route("/api/orders/{id}/cancel", post(cancel))
        .with_state(Orders(Arc::new(Mutex::new(orders))))
}

impl Orders {
    fn lock(&self) -> MutexGuard<'_, Vec<Value>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with(&self, id: u64, reply: impl FnOnce(&mut Value) -> Reply) -> Reply {
        self.lock()
            .iter_mut()
            .find(|order| order["id"] == id)
            .map_or(Err((StatusCode::NOT_FOUND, "no such order")), reply)
    }
}

async fn list(State(orders): State<Orders>, Query(filter): Query<Filter>) -> Json<Value> {
    let is_wanted = |order: &&Value| filter.status.as_ref().is_none_or(|status| order["status"] == **status);
    Json(orders.lock().iter().filter(is_wanted).cloned().collect())
}

async fn read(State(orders): State<Orders>, Path(id): Path<u64>) -> Reply {
    orders.with(id, |order| Ok(Json(order.clone())))
}

async fn cancel(State(orders): State<Orders>, Path(id): Path<u64>, Json(cancellation): Json<Cancellation>) -> Reply {
    orders.with(id, |order| {
        if order["status"] != "open" {
            return Err((StatusCode::CONFLICT, "only an open order can be cancelled"));
        }
        (order["status"], order["reason"]) = ("cancelled".into(), cancellation.reason.into());
        Ok(Json(order.clone()))
    })
}
