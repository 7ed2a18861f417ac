// A front end for models/todo.contract. The `api` query field is the service's address.

/** @typedef {{ id: string, title: string, done: boolean }} Todo */

const api = new URLSearchParams(location.search).get("api");
const form = document.forms[0];
const list = document.getElementsByTagName("ul")[0];

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {Record<string, string>} [headers]
 */
async function call(method, path, body, headers = {}) {
  const type = { "Content-Type": "application/json" };
  const response = await fetch(api + path, { method, headers: { ...type, ...headers }, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path}: ${response.status}`);
  return response;
}

/** @param {Todo} todo */
async function complete({ id }) {
  const etag = (await call("GET", `/todos/${id}`)).headers.get("ETag") ?? "";
  await call("PATCH", `/todos/${id}`, { done: true }, { "If-Match": etag });
}

/**
 * @param {string} label
 * @param {() => Promise<unknown>} act
 */
function button(label, act) {
  const element = document.createElement("button");
  element.textContent = label;
  element.addEventListener("click", () => act().then(show));
  return element;
}

async function show() {
  /** @type {Todo[]} */
  const todos = await (await call("GET", "/todos")).json();
  const items = todos.map((todo) => {
    const item = document.createElement("li");
    const title = document.createElement(todo.done ? "s" : "span");
    title.textContent = todo.title;
    const remove = () => call("DELETE", `/todos/${todo.id}`);
    item.append(title, button("Done", () => complete(todo)), button("Delete", remove));
    return item;
  });
  list.replaceChildren(...items);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  call("POST", "/todos", { title: new FormData(form).get("title") }).then(show);
});
show();
