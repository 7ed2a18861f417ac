// A small page talks, across origins, to a fake that is seeded from a golden fixture.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { binary, root, scratch, statewalk, withPage } from "./browser.js";

const folder = join(root, "tests/browser/todo");

/** Serves the page on loopback, and gives the server with its origin. */
async function servePage() {
  const server = createServer((request, response) => {
    const [file, type] = request.url === "/page.js" ? ["page.js", "text/javascript"] : ["index.html", "text/html"];
    response.setHeader("Content-Type", type).end(readFileSync(join(folder, file)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { server, origin: `http://127.0.0.1:${port}` };
}

test("what a user does on the page is the fake's final state", { timeout: 120_000 }, async (t) => {
  const { server, origin } = await servePage();
  t.after(() => server.close());
  const [model, golden] = ["models/todo.contract", join(folder, "golden.json")];
  const [saved, trace] = [join(scratch, "final.json"), join(scratch, "trace.jsonl")];
  const flags = ["--allow-origin", origin, "--save", saved, "--trace", trace, "--json"];
  const fake = spawn(binary, ["serve", model, "--target", "examples/targets/todo.toml", ...flags], {
    cwd: root,
    env: { ...process.env, STATEWALK_FIXTURE: golden },
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => fake.kill());
  const [line] = await once(createInterface(fake.stdout), "line");

  await withPage(`${origin}/?api=${JSON.parse(line).url}`, async (page) => {
    /** @param {string} title */
    const item = (title) => page.getByRole("listitem").filter({ hasText: title });
    await item("milk").getByRole("button", { name: "Done" }).click();
    await item("milk").locator("s").waitFor();
    await item("tea").getByRole("button", { name: "Delete" }).click();
    await item("tea").waitFor({ state: "detached" });
    await page.getByLabel("Title").fill("<b>pâté</b>");
    await page.getByRole("button", { name: "Add" }).click();
    await item("<b>pâté</b>").waitFor();
  });
  fake.kill("SIGINT");
  assert.deepEqual(await once(fake, "exit"), [0, null]);

  /** @type {{ states: { partition?: unknown, value: { title: string, done: boolean } }[] }} */
  const { states } = JSON.parse(readFileSync(saved, "utf8"));
  const todos = states.filter((entry) => entry.partition).map(({ value }) => [value.title, value.done]);
  assert.deepEqual(todos, [["milk", true], ["<b>pâté</b>", false]]);
  statewalk(0, "verify", model, trace, "--from", golden);
});
