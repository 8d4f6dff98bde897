//! The buttons. Each does one thing and goes back to the page it was on.

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Path, State};

use super::visit::{Page, Visit};
use crate::api::{ApiError, Body, Params, alerts, editing, silences};
use crate::monitor::Monitor;
use crate::views::segment;

fn go_back(visit: &Visit, form: &[u8]) -> Page {
    visit.go_to(&form_urlencoded::parse(form).find(|(key, _)| key == "back").unwrap_or_default().1)
}

pub async fn job(
    monitor: State<Monitor>,
    Extension(visit): Extension<Visit>,
    Path((name, verb)): Path<(String, String)>,
) -> Page {
    let (page, name) = (format!("jobs/{}", segment(&name)), Path(name));
    match &*verb {
        "pause" => editing::pause(monitor, name).await.and(visit.go_to(&page)),
        "resume" => editing::resume(monitor, name).await.and(visit.go_to(&page)),
        "rerun" => editing::rerun(monitor, name).await.and(visit.go_to(&format!("{page}?done=rerun"))),
        "remove" => editing::remove(monitor, name).await.and(visit.go_to("")),
        _ => Err(ApiError::missing("action", verb)),
    }
}

pub async fn acknowledge(
    monitor: State<Monitor>,
    Extension(visit): Extension<Visit>,
    id: Path<String>,
    form: Bytes,
) -> Page {
    alerts::acknowledge(monitor, id).await.and(go_back(&visit, &form))
}

pub async fn silence(monitor: State<Monitor>, Extension(visit): Extension<Visit>, form: Bytes) -> Page {
    let fields = form_urlencoded::parse(&form).filter(|(key, _)| key != "csrf" && key != "back");
    let fields = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    silences::add(monitor, Body(Params::parse(fields.as_bytes())?)).await.and(go_back(&visit, &form))
}

pub async fn end_silence(
    monitor: State<Monitor>,
    Extension(visit): Extension<Visit>,
    id: Path<crate::model::Name>,
) -> Page {
    silences::end(monitor, id).await.and(visit.go_to("silences"))
}
