// Clicks through report.html, as each command writes it.
import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { scratch, statewalk, withPage } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const report = join(scratch, "report.html");

/**
 * Opens the report, and checks that it needs nothing else.
 * @param {(page: Page) => Promise<void>} use
 */
function withReport(use) {
  return withPage(pathToFileURL(report).href, async (page) => {
    await use(page);
    assert.deepEqual(await page.evaluate(() => performance.getEntriesByType("resource").length), 0);
  });
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {RegExp} expected
 */
async function shows(page, selector, expected) {
  assert.match((await page.locator(selector).allInnerTexts()).join("\n"), expected);
}

test("the bank: figures, search, states, pan and zoom", async () => {
  statewalk(0, "explore", "models/bank.contract", "-o", scratch);
  await withReport(async (page) => {
    await shows(page, "#verdict", /^holds$/);
    await shows(page, ".tiles", /bounded[^]*144 of 144[^]*2,376 of 2,376[^]*11 of 11/);
    await shows(page, "#outcomes tr:has-text('Withdraw')", /72 \/ 72\s+576 \/ 576\s+216 \/ 216/);
    assert.equal(await page.locator(".node").count(), 144);

    await page.locator(".node").nth(1).click();
    await shows(page, "#state", /State 1[^]*accounts.alice\s+0/);
    await page.locator("#state button", { hasText: 'Deposit(accountId: "alice", amount: 30)' }).click();
    await shows(page, "#state .changed", /accounts.alice\s+0 30/);

    await page.fill("#search", "alice: 100 bob: 90");
    await shows(page, "#results", /^1 of the 144/);
    await page.keyboard.press("Enter");
    await shows(page, "#state", /alice\s+100[^]*bob\s+90[^]*cut by a bound/);
    await page.click("#nearby");
    assert.ok((await page.locator(".node").count()) < 30);

    const view = async () => (await page.locator("#drawing").getAttribute("transform"))?.replace(/(\.\d\d)\d+/g, "$1");
    const fitted = await view();
    await page.locator("#canvas").hover({ position: { x: 5, y: 5 } });
    await page.mouse.down();
    await page.locator("#canvas").hover({ position: { x: 90, y: 40 } });
    await page.mouse.up();
    const panned = await view();
    await page.click("#zoom-in");
    assert.equal(new Set([fitted, panned, await view()]).size, 3);
    await page.locator("#canvas").press("0");
    assert.equal(await view(), fitted);

    const selected = await page.innerText("#state h3");
    const box = await page.locator(".node").last().boundingBox();
    assert.ok(box);
    await page.mouse.move(box.x + 5, box.y + 5);
    await page.mouse.down();
    await page.mouse.move(box.x - 30, box.y - 30, { steps: 10 });
    await page.mouse.up();
    assert.equal(await page.innerText("#state h3"), selected, "a drag that begins on a state does not choose it");
  });
});

test("a counterexample is stepped through by keyboard, round its loop", async () => {
  statewalk(1, "explore", "models/philosophers.contract", "-o", scratch);
  await withReport(async (page) => {
    await shows(page, "#findings", /NobodyStarves\(seat: 0\)[^]*starves[^]*TakeFirst\(seat: 0\)/);
    while (!(await page.evaluate(() => document.activeElement?.hasAttribute("data-walk")))) await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await page.keyboard.press("ArrowRight");
    await shows(page, "#state .changed", /^phase\[0\]\s+"Thinking" "Hungry"$/);
    for (let step = 0; step < 5; step++) await page.keyboard.press("ArrowRight");
    await shows(page, "#walk-place", /^2 of 5$/);
    assert.equal(await page.locator("#walk .loop").count(), 4);
    assert.equal(await page.locator(".arrow.visited").count(), 5);
    assert.deepEqual(await page.locator("[data-for]:visible").allInnerTexts(), ["initial", "on the path"]);
  });
});

test("a gap leads to the shortest way to it", async () => {
  const scenario = join(scratch, "open.json");
  writeFileSync(scenario, JSON.stringify([{ operation: "CreateAccount", request: { accountId: "alice" } }]));
  statewalk(0, "coverage", "models/bank.contract", scenario, "--report", report);
  await withReport(async (page) => {
    await page.locator("#gaps tr", { hasText: "Withdraw ok" }).getByRole("button").click();
    await shows(page, "#walk-steps", /1\. CreateAccount[^]*2\. Deposit[^]*3\. Withdraw/);
    assert.equal(await page.locator(".node:not(.missed)").count(), 2);
  });
});

test("a failed race is a timeline that says where it breaks", async () => {
  process.env.BANK_BUG = "lost-update";
  const target = ["--target", "examples/targets/bank.toml"];
  statewalk(1, "test", "models/bank.contract", ...target, "--cover", "races", "--max-failures", "1", "-o", scratch);
  await withReport(async (page) => {
    await shows(page, "#verdict", /^violated$/);
    await shows(page, ".lanes", /client 1\s+client 2/);
    await shows(page, ".why", /cannot come next[^]*expected \d+, saw \d+/);
    await page.locator(".bar.placed").first().click();
    await shows(page, ".detail", /number 1 in the order/);
  });
});

test("a large model has a small report, browsed by neighbourhood", async () => {
  statewalk(1, "explore", "models/philosophers.contract", "--set", "N=8", "-o", scratch);
  assert.ok(statSync(report).size < 2e6);
  await withReport(async (page) => {
    await shows(page, "#left-out", /of the [\d,]{6} states/);
    assert.equal(await page.getAttribute("#nearby", "aria-pressed"), "true");
    await page.locator(".node").last().click();
    await shows(page, "#state h3", /State 8 /);
    await page.click("#overview");
    assert.equal(await page.locator(".node").count(), 400);
  });
});

test("a box shows the part of a long value that differs", async () => {
  const model = join(scratch, "long.contract");
  writeFileSync(model, "contract Long\nstate seen: set<int> = (0..30).to_set()\naction See() { seen.insert(99) }");
  statewalk(0, "explore", model, "-o", scratch);
  await withReport(async (page) => {
    await page.click("#nearby");
    assert.equal(await page.locator(".node text").last().textContent(), "seen: … 99]");
  });
});

test("hostile text stays text, in the report and in a picture", async () => {
  const [model, trace, picture] = ["tests/reports/hostile.contract", join(scratch, "<b>.json"), join(scratch, "it.svg")];
  const text = "</script><img src=x onerror=\"document.title='broken'\">";
  const write = { operation: "Write", request: { key: text, text }, response: { body: `${text}!` }, client: text };
  writeFileSync(trace, JSON.stringify([{ name: text, steps: [[write, write]] }]));
  for (const command of [["explore", model, "-o", scratch], ["verify", model, trace, "--report", report]]) {
    statewalk(1, ...command);
    await withReport(async (page) => {
      await page.locator("[data-walk]").first().click();
      await page.click("#next");
      await shows(page, "#walk", /<\/script><img src=x/);
      assert.equal(await page.locator("img").count(), 0);
      assert.match(await page.title(), /^Hostile/);
    });
  }
  statewalk(1, "graph", model, "-o", picture);
  await withPage("about:blank", async (page) => {
    const read = (/** @type {string} */ source) => {
      const parsed = new DOMParser().parseFromString(source, "image/svg+xml");
      return parsed.querySelector("parsererror, img, script") ? "" : (parsed.documentElement.textContent ?? "");
    };
    assert.match(await page.evaluate(read, readFileSync(picture, "utf8")), /<\/script><img src=x/);
  });
});

test("every text colour is legible on every background, in light and dark", async () => {
  statewalk(0, "explore", "models/jobs.contract", "-o", scratch);
  await withReport(async (page) => {
    const pages = new Set();
    for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
      await page.emulateMedia({ colorScheme });
      /** @param {string} name */
      const luminance = async (name) => {
        const colour = await page.evaluate((name) => {
          document.body.style.outlineColor = `var(--${name})`;
          return getComputedStyle(document.body).outlineColor;
        }, name);
        const [red, green, blue] = (colour.match(/\d+/g) ?? []).map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
      };
      pages.add(await luminance("page"));
      for (const ink of ["ink", "muted", "good", "warn", "bad"]) {
        for (const paper of ["page", "card", "accent-soft", "good-soft", "warn-soft", "bad-soft"]) {
          const ratio = (await luminance(ink)) / (await luminance(paper));
          assert.ok(Math.max(ratio, 1 / ratio) >= 4.5, `${ink} on ${paper} in ${colorScheme}: ${ratio}`);
        }
      }
    }
    assert.equal(pages.size, 2);
  });
});
