// The picture of the graph, its search box, and the panel that shows one state.

const SEARCH_RESULTS = 30;
/** A press that moves more pixels than this is a drag, and not a click. */
const DRAG = 4;

/** Pans and zooms a drawing by pointer, wheel and keyboard. */
class Camera {
  x = 0;
  y = 0;
  scale = 1;
  bounds = { x: 0, y: 0, width: 0, height: 0 };

  /**
   * @param {HTMLElement} frame
   * @param {Element} drawing
   */
  constructor(frame, drawing) {
    this.frame = frame;
    this.drawing = drawing;
    let dragged = 0;
    frame.addEventListener("pointerdown", () => (dragged = 0));
    frame.addEventListener("pointermove", (event) => {
      if (event.buttons !== 1) return;
      dragged += Math.hypot(event.movementX, event.movementY);
      this.pan(event.movementX, event.movementY);
    });
    frame.addEventListener("click", (event) => dragged > DRAG && event.stopPropagation(), { capture: true });
    frame.addEventListener("wheel", (event) => {
      // The wheel scrolls the page until the reader has turned to the picture.
      if (!event.ctrlKey && !frame.contains(document.activeElement)) return;
      event.preventDefault();
      const { left, top } = frame.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
    });
    frame.addEventListener("keydown", (event) => {
      /** @type {Record<string, (() => void) | undefined>} */
      const actions = {
        ArrowLeft: () => this.pan(60, 0),
        ArrowRight: () => this.pan(-60, 0),
        ArrowUp: () => this.pan(0, 60),
        ArrowDown: () => this.pan(0, -60),
        "+": () => this.zoom(1.25),
        "=": () => this.zoom(1.25),
        "-": () => this.zoom(0.8),
        0: () => this.fit(),
      };
      const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actions[event.key];
      if (action) event.preventDefault();
      action?.();
    });
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    this.x += right;
    this.y += down;
    this.drawing.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  /** @param {number} factor */
  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const change = Math.min(4, Math.max(0.02, this.scale * factor)) / this.scale;
    this.scale *= change;
    this.pan((x - this.x) * (1 - change), (y - this.y) * (1 - change));
  }

  fit() {
    const { x, y, width, height } = this.bounds;
    this.scale = Math.min(1.15, this.frame.clientWidth / (width + 40), this.frame.clientHeight / (height + 40));
    this.centre(x + width / 2, y + height / 2);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  centre(x, y) {
    [this.x, this.y] = [this.frame.clientWidth / 2, this.frame.clientHeight / 2];
    this.pan(-x * this.scale, -y * this.scale);
  }

  /**
   * Brings a box into view, near enough to read.
   * @param {Box} shown
   */
  reveal({ x, y, width }) {
    const wasFar = this.scale < 0.6;
    if (wasFar) this.scale = 0.8;
    const [left, top] = [x * this.scale + this.x, y * this.scale + this.y];
    const isInside = left > 0 && left + width * this.scale < this.frame.clientWidth;
    if (wasFar || !isInside || top < 0 || top > this.frame.clientHeight) this.centre(x + width / 2, y);
  }
}

/** The graph, with one state selected. */
class Browser {
  selected = 0;
  /** @type {number[]} The states of the walk that is open, in order. */
  path = [];
  wantsOverview = data.total > 0 && data.total <= OVERVIEW_STATES;
  /** @type {Scene | undefined} */
  scene;
  /** @type {Scene | undefined} */
  whole;
  /** @type {Map<Box | Arrow, Element>} */
  shapes = new Map();
  camera = new Camera(byId("canvas"), byId("drawing"));

  constructor() {
    byId("zoom-in").addEventListener("click", () => this.camera.zoom(1.25));
    byId("zoom-out").addEventListener("click", () => this.camera.zoom(0.8));
    byId("fit").addEventListener("click", () => this.camera.fit());
    for (const id of ["overview", "nearby"]) {
      byId(id).addEventListener("click", () => {
        this.wantsOverview = id === "overview";
        this.paint();
      });
    }
    const search = /** @type {HTMLInputElement} */ (byId("search"));
    search.addEventListener("input", () => this.search(search.value));
    search.addEventListener("keydown", (event) => {
      if (event.key === "Enter") byId("results").querySelector("button")?.click();
      if (event.key === "Escape") this.search("");
    });
    // The stepper selects the first state, if there is one.
    if (data.walks.length === 0) this.select(0);
  }

  /**
   * Shows a state, and what changed if it was reached from `before`.
   * @param {number} state
   * @param {number} [before]
   */
  select(state, before) {
    this.selected = state;
    this.paint(before);
    const panel = byId("state");
    const hadFocus = panel.contains(document.activeElement);
    panel.replaceChildren(...this.describe(state, before));
    if (hadFocus) panel.focus({ preventScroll: true });
  }

  /** @param {number} [before] */
  paint(before) {
    const whole = this.wantsOverview ? (this.whole ??= overview()) : undefined;
    const scene = whole && this.selected < whole.boxes.length ? whole : neighbourhood(this.selected, before);
    byId("overview").setAttribute("aria-pressed", `${scene === whole}`);
    byId("nearby").setAttribute("aria-pressed", `${scene !== whole}`);
    byId("canvas").classList.toggle("dense", scene.arrows.length > 80);
    const left = scene.leftOut > 0 ? ` ${grouped(scene.leftOut)} more are not drawn.` : "";
    byId("caption").textContent = scene.caption + left;
    const isNew = scene !== this.scene;
    if (isNew) this.draw(scene);
    const hops = new Set(this.path.slice(1).map((to, at) => `${this.path[at]} ${to}`));
    for (const [item, shape] of this.shapes) {
      if ("state" in item) {
        shape.classList.toggle("visited", this.path.includes(item.state));
        shape.classList.toggle("selected", item.state === this.selected);
        if (item.state === this.selected && !isNew) this.camera.reveal(item);
      } else {
        const isTaken = item.from.state === before && item.to.state === this.selected;
        shape.classList.toggle("taken", isTaken);
        shape.classList.toggle("visited", hops.has(`${item.from.state} ${item.to.state}`));
        shape.classList.toggle("outgoing", item.from.state === this.selected);
      }
    }
    for (const entry of document.querySelectorAll("[data-for]")) {
      entry.toggleAttribute("hidden", !byId("drawing").querySelector(`.${entry.getAttribute("data-for")}`));
    }
  }

  /** @param {Scene} scene */
  draw(scene) {
    this.scene = scene;
    this.shapes = new Map();
    for (const arrow of scene.arrows) {
      const calls = arrow.steps.map(([, label]) => `${data.labels[label].call} → ${data.labels[label].outcome}`);
      const shape = svg("g", { class: "arrow" }, svg("title", {}, calls.join("\n")), svg("path", { d: route(arrow) }));
      shape.classList.toggle("missed", arrow.steps.some(([, , missed]) => missed));
      shape.classList.toggle("action", arrow.steps.every(([, label]) => data.labels[label].action));
      if (arrow.isLabelled) shape.append(svg("text", { x: arrow.to.x - 12, y: arrow.to.y - 5 }, arrowLabel(arrow)));
      this.shapes.set(arrow, shape);
    }
    for (const each of scene.boxes) {
      const { x, y, width, height, lines } = each;
      const state = data.states[each.state];
      const shape = svg(
        "g",
        { class: "node", transform: `translate(${x} ${y - height / 2})` },
        svg("title", {}, stateName(state)),
        svg("rect", { width, height, rx: 6 }),
        ...lines.map((line, row) => svg("text", { x: 10, y: 17.5 + row * LINE }, line)),
      );
      shape.classList.toggle("initial", state.id !== null && state.depth === 0);
      shape.classList.toggle("cut", state.cuts.length > 0 || state.unexplored);
      shape.classList.toggle("missed", state.missed);
      shape.addEventListener("click", () => this.select(each.state));
      this.shapes.set(each, shape);
    }
    byId("drawing").replaceChildren(...this.shapes.values());
    this.camera.bounds = /** @type {SVGGElement} */ (this.camera.drawing).getBBox();
    this.camera.fit();
  }

  /**
   * @param {number} index
   * @param {number} [before]
   */
  describe(index, before = index) {
    const state = data.states[index];
    const depth = state.id === null ? "" : `depth ${state.depth}${state.missed ? ", not covered" : ""}`;
    /** @type {(label: number, where: string) => (Node | string)[]} */
    const words = (label, where) => {
      const { call, outcome, action } = data.labels[label];
      return [html("code", "", call), html("small", "", `${action ? "action" : outcome}, ${where}`)];
    };
    const moves = state.steps.toSorted((a, b) => Number(a[0] === index) - Number(b[0] === index));
    const steps = moves.map(([to, label, missed]) => {
      const where = to === index ? "no change" : to < 0 ? "to a state left out" : `to state ${data.states[to].id}`;
      const step = button("row", () => this.select(to, index), ...words(label, where + (missed ? ", not covered" : "")));
      step.disabled = to < 0 || to === index;
      return html("li", missed ? "missed" : "", step);
    });
    const cuts = state.cuts.map((label) => html("li", "", html("div", "row", ...words(label, "cut by a bound"))));
    const more = state.more > 0 ? [html("li", "muted", `${grouped(state.more)} steps are left out of this report.`)] : [];
    if (state.unexplored) more.push(html("li", "muted", "The search stopped before it tried this state's steps."));
    return [
      html("h3", "", stateName(state), " ", html("small", "", depth)),
      valueTable(state, data.states[before]),
      html("ul", "steps", ...steps, ...cuts, ...more),
    ];
  }

  /**
   * Lists the states whose value has every word of `query`, or whose number it is.
   * @param {string} query
   */
  search(query) {
    const words = query.toLowerCase().match(/[^\s:]+(:\s*\S*)?/g)?.map((word) => word.replace(/:\s*/, ": ")) ?? [];
    const rows = data.rows.map(([path, value]) => `${path}: ${value}`);
    const lower = rows.map((row) => row.toLowerCase());
    /** @param {State} state */
    const isNamed = (state) => state.id !== null && `${state.id}` === query.trim().replace(/^#/, "");
    /** @param {State} state */
    const fits = (state) => words.every((word) => state.rows.some((row) => lower[row].includes(word)));
    const found = words.length === 0 ? [] : data.states.filter((state) => isNamed(state) || fits(state));
    found.sort((a, b) => Number(isNamed(b)) - Number(isNamed(a)));
    const results = found.slice(0, SEARCH_RESULTS).map((state) => {
      const pick = () => {
        this.search("");
        this.select(data.states.indexOf(state));
        byId("state").focus({ preventScroll: true });
      };
      const value = shorten(state.rows.map((row) => rows[row]).join(", "), 120);
      return button("row", pick, html("code", "", value), html("small", "", stateName(state)));
    });
    const tally = html("p", "muted", `${grouped(found.length)} of the ${grouped(data.states.length)} states in this report`);
    byId("results").replaceChildren(...(words.length > 0 ? [tally, ...results] : []));
    const matches = new Set(found);
    for (const [item, shape] of this.shapes) {
      if ("state" in item) shape.classList.toggle("found", matches.has(data.states[item.state]));
    }
  }
}
