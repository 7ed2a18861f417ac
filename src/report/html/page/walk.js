// Steps through a scenario or a counterexample.

class Stepper {
  walk = data.walks[0];
  /** How many steps have been taken. */
  taken = 0;
  menu = /** @type {HTMLSelectElement} */ (byId("walks"));

  /** @param {Browser} browser */
  constructor(browser) {
    this.browser = browser;
    /** @type {Map<string, HTMLOptGroupElement>} */
    const groups = new Map();
    for (const [index, { group, title }] of data.walks.entries()) {
      const options = groups.get(group) ?? Object.assign(html("optgroup", ""), { label: group });
      groups.set(group, options);
      options.append(new Option(shorten(title, 100), `${index}`));
    }
    this.menu.append(...groups.values());
    this.menu.addEventListener("change", () => this.open(Number(this.menu.value)));
    byId("back").addEventListener("click", () => this.go(this.taken - 1));
    byId("next").addEventListener("click", () => this.next());
    byId("walk").addEventListener("keydown", (event) => {
      if (event.target === this.menu || event.altKey) return;
      if (event.key === "ArrowLeft") this.go(this.taken - 1);
      if (event.key === "ArrowRight") this.next();
    });
    for (const link of document.querySelectorAll("[data-walk]")) {
      link.addEventListener("click", () => {
        this.open(Number(link.getAttribute("data-walk")));
        byId("explorer").scrollIntoView();
        byId("next").focus({ preventScroll: true });
      });
    }
    this.open(0);
  }

  /** @param {number} index */
  open(index) {
    this.walk = data.walks[index];
    this.menu.value = `${index}`;
    const { initial, steps, loopFrom, note, skipped } = this.walk;
    this.browser.path = [initial, ...steps.flatMap(({ state }) => state ?? [])];
    const items = steps.map(({ call, outcome }, at) => {
      const step = button("row", () => this.go(at + 1), html("code", "", `${skipped + at + 1}. ${call}`), html("small", "", outcome));
      return html("li", loopFrom !== null && at >= loopFrom ? "loop" : "", step);
    });
    byId("walk-steps").replaceChildren(html("li", "", button("row", () => this.go(0), skipped > 0 ? `After ${grouped(skipped)} steps, which are left out` : "Start")), ...items);
    byId("walk-note").textContent = note;
    this.go(0);
  }

  next() {
    const { steps, loopFrom } = this.walk;
    this.go(this.taken === steps.length && loopFrom !== null ? loopFrom + 1 : this.taken + 1);
  }

  /** @param {number} taken */
  go(taken) {
    const { initial, steps } = this.walk;
    this.taken = Math.max(0, Math.min(steps.length, taken));
    const states = [initial, ...steps.slice(0, this.taken).map((step) => step.state)];
    /** @param {(number | null)[]} known */
    const last = (known) => known.findLast((state) => state !== null) ?? initial;
    this.browser.select(last(states), last(states.slice(0, -1)));
    byId("walk-place").textContent = `${this.taken} of ${steps.length}`;
    const list = byId("walk-steps");
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const item = /** @type {HTMLElement} */ (list.children[this.taken]);
    item.setAttribute("aria-current", "step");
    list.scrollTop = item.offsetTop - list.clientHeight / 2;
  }
}
