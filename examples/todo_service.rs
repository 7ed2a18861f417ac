//! The service that `models/todo.contract` describes. It makes up its own ids and ETags.
//!
//! `TODO_BUG=reuses-ids` gives a deleted item's id to the next one, and `TODO_BUG=keeps-etag`
//! lets an ETag outlive an update.

#[path = "support/web.rs"]
mod web;

use std::collections::BTreeMap;
use std::sync::Mutex;

use statewalk::{Json, json};
use web::status;

struct Todo {
    title: Json,
    done: bool,
    etag: String,
}

#[derive(Default)]
struct Todos {
    items: BTreeMap<String, Todo>,
    last_deleted: Option<String>,
}

fn new_id() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn new_etag() -> String {
    format!("\"{:016x}\"", fastrand::u64(..))
}

impl Todo {
    fn body(&self, id: &str) -> Json {
        json!({ "id": id, "title": self.title, "done": self.done })
    }

    fn response(&self, status: u16, id: &str) -> Json {
        json!({ "status": status, "headers": { "etag": self.etag }, "body": self.body(id) })
    }
}

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let bug = std::env::var("TODO_BUG").unwrap_or_default();
    if !["", "reuses-ids", "keeps-etag"].contains(&bug.as_str()) {
        return Err("TODO_BUG must be reuses-ids or keeps-etag".into());
    }
    let todos = Mutex::new(Todos::default());
    web::serve(|method, path, request| {
        let mut todos = todos.lock().expect("no call panics");
        match (method, path) {
            ("POST", ["todos"]) => {
                let Some(title) = request.pointer("/body/title") else { return status(422) };
                let reused = todos.last_deleted.take().filter(|_| bug == "reuses-ids");
                let id = reused.unwrap_or_else(new_id);
                let todo = Todo { title: title.clone(), done: false, etag: new_etag() };
                todos.items.entry(id.clone()).or_insert(todo).response(201, &id)
            }
            ("GET", ["todos"]) => {
                let items: Vec<_> = todos.items.iter().map(|(id, todo)| todo.body(id)).collect();
                json!({ "status": 200, "body": items })
            }
            ("GET", ["todos", id]) => {
                todos.items.get(*id).map_or(status(404), |todo| todo.response(200, id))
            }
            ("PATCH", ["todos", id]) => {
                let Some(todo) = todos.items.get_mut(*id) else { return status(404) };
                if request.pointer("/headers/if-match").and_then(Json::as_str) != Some(&todo.etag) {
                    return status(412);
                }
                todo.done = request.pointer("/body/done") == Some(&Json::Bool(true));
                if bug != "keeps-etag" {
                    todo.etag = new_etag();
                }
                todo.response(200, id)
            }
            ("DELETE", ["todos", id]) => {
                let Some((id, _)) = todos.items.remove_entry(*id) else { return status(404) };
                todos.last_deleted = Some(id);
                status(204)
            }
            ("POST", ["test", "reset"]) => {
                *todos = Todos::default();
                status(204)
            }
            _ => status(404),
        }
    })
}
