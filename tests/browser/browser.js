// What the browser tests share: the built programs, a scratch folder, and a watched page.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const binary = process.env.STATEWALK ?? join(root, "target/debug/statewalk");

/** A folder that is removed when the tests end. */
export const scratch = mkdtempSync(join(tmpdir(), "statewalk-browser-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/**
 * Runs statewalk in the repository's root, and checks its exit code.
 * @param {number} code
 * @param {...string} args
 */
export function statewalk(code, ...args) {
  const { status, stdout, stderr } = spawnSync(binary, args, { cwd: root, encoding: "utf8" });
  assert.equal(status, code, `statewalk ${args.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

/**
 * Opens `url` in a new headless Chromium for `use`, and fails on any error in its console.
 * `CHROMIUM` names the browser; by default it is `chromium` on the path.
 * @param {string} url
 * @param {(page: import("playwright-core").Page) => Promise<void>} use
 */
export async function withPage(url, use) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await page.goto(url);
    await use(page);
    assert.deepEqual(errors, []);
  } finally {
    await browser.close();
  }
}
