// The data that `report/html/data.rs` embeds, and the helpers that every part of the page uses.
// Text from a contract or a system reaches the page only as text nodes, never as markup.

/**
 * @typedef {object} State
 * @property {number | null} id Its number in the graph, or null if the graph does not have it.
 * @property {number} depth
 * @property {number[]} rows Its value, as indexes into `Data.rows`.
 * @property {[to: number, label: number, missed: number][]} steps `to` is -1 if left out.
 * @property {number[]} cuts The labels of steps that a bound cut.
 * @property {number} more How many of its steps were left out.
 * @property {boolean} missed
 * @property {boolean} unexplored Whether the search stopped before it tried the state's steps.
 *
 * @typedef {object} Label
 * @property {string} call
 * @property {string} outcome
 * @property {boolean} action
 *
 * @typedef {object} Walk
 * @property {string} group
 * @property {string} title
 * @property {string} note
 * @property {number} initial
 * @property {{ call: string, outcome: string, state: number | null }[]} steps
 * @property {number | null} loopFrom
 * @property {number} skipped How many steps before the first are left out.
 *
 * @typedef {object} TimedCall
 * @property {number} lane
 * @property {number} start
 * @property {number} end
 * @property {string} call
 * @property {string} response
 * @property {boolean} lost
 * @property {number | null} order Its place in the order that was found, from 1.
 * @property {number | null} state The state after it.
 * @property {string} why Why it cannot come next, if it cannot.
 *
 * @typedef {object} Timeline
 * @property {string} title
 * @property {string} note
 * @property {string[]} lanes
 * @property {TimedCall[]} calls
 *
 * @typedef {object} Data
 * @property {number} total The states in the graph.
 * @property {[path: string, value: string][]} rows
 * @property {Label[]} labels
 * @property {State[]} states
 * @property {Walk[]} walks
 * @property {Timeline[]} timelines
 */

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {...(Node | string)} children
 */
function button(className, action, ...children) {
  const element = html("button", className, ...children);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} text
 * @param {number} length
 */
function shorten(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}

/** @param {number} number */
function grouped(number) {
  return number.toLocaleString("en");
}

/** @param {State} state */
function stateName(state) {
  return state.id === null ? "A state outside the graph" : `State ${state.id}`;
}

/**
 * The rows of `state`, each with what it was in `before`, then the rows that are gone.
 * @param {State} state
 * @param {State} [before]
 * @returns {{ path: string, now?: string, was?: string, changed: boolean }[]}
 */
function compare(state, before = state) {
  const [now, was] = [state, before].map((side) => new Map(side.rows.map((row) => data.rows[row])));
  // An empty collection has a row of its own, which is no news once it has entries.
  const gone = [...was.keys()].filter((path) => !now.has(path) && !["{}", "[]"].includes(was.get(path) ?? ""));
  return [...now.keys(), ...gone].map((path) => {
    return { path, now: now.get(path), was: was.get(path), changed: now.get(path) !== was.get(path) };
  });
}

/**
 * A state's value, with each change since `before` marked.
 * @param {State} state
 * @param {State} [before]
 */
function valueTable(state, before) {
  const rows = compare(state, before).map(({ path, now, was, changed }) => {
    const cell = html("td", "");
    if (changed && was !== undefined) cell.append(html("del", "", was), " ");
    if (now !== undefined) cell.append(changed ? html("ins", "", now) : now);
    return html("tr", changed ? "changed" : "", html("th", "", path), cell);
  });
  return html("table", "value", ...rows);
}
