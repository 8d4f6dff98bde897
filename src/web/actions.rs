//! The buttons. Each does one thing and goes back to the page it was on.

use axum::body::Bytes;
use axum::extract::{Path, State};

use super::context::{Page, PageContext};
use crate::api::Params;
use crate::monitor::Monitor;
use crate::service::{Caller, Error, alerts, editing, silences};
use crate::views::segment;

fn field(form: &[u8], name: &str) -> String {
    form_urlencoded::parse(form).find(|(key, _)| key == name).unwrap_or_default().1.into()
}

fn go_back(context: &PageContext, form: &[u8]) -> Page {
    context.go_to(&field(form, "back"))
}

pub async fn job(
    monitor: State<Monitor>,
    caller: Caller,
    context: PageContext,
    Path((name, verb)): Path<(String, String)>,
    form: Bytes,
) -> Page {
    let page = format!("jobs/{}", segment(&name));
    match &*verb {
        "pause" | "resume" => {
            editing::set_paused(&monitor, &caller, &name, verb == "pause").await?;
            context.go_to(&page)
        }
        "rerun" => {
            editing::rerun(&monitor, &caller, &name).await?;
            context.go_to(&format!("{page}?done=rerun"))
        }
        "rename" => {
            let job = editing::rename(&monitor, &caller, &name, &field(&form, "to")).await?;
            context.go_to(&format!("jobs/{}", segment(&job.name)))
        }
        "remove" => {
            editing::remove(&monitor, &caller, &name).await?;
            context.go_to("")
        }
        _ => Err(Error::not_found("action", &verb).into()),
    }
}

pub async fn acknowledge(
    monitor: State<Monitor>,
    caller: Caller,
    context: PageContext,
    id: Path<String>,
    form: Bytes,
) -> Page {
    alerts::acknowledge(&monitor, &caller, &id).await?;
    go_back(&context, &form)
}

pub async fn silence(monitor: State<Monitor>, caller: Caller, context: PageContext, form: Bytes) -> Page {
    let fields = form_urlencoded::parse(&form).filter(|(key, _)| key != "csrf" && key != "back");
    let fields = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    silences::add(&monitor, &caller, Params::parse(fields.as_bytes())?).await?;
    go_back(&context, &form)
}

pub async fn end_silence(monitor: State<Monitor>, caller: Caller, context: PageContext, id: Path<String>) -> Page {
    silences::end(&monitor, &caller, &id).await?;
    context.go_to("silences")
}
