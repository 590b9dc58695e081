// Runs the `caravan` binary, and opens its pages in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const repository = fileURLToPath(new URL("../../..", import.meta.url));
const binary = resolve(repository, process.env.CARAVAN ?? "target/debug/caravan");
const scratch = mkdtempSync(join(tmpdir(), "caravan-pages-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export const example = (path) => readFileSync(join(repository, path), "utf8");

export function caravan(status, ...words) {
  const result = spawnSync(binary, words, { cwd: scratch, encoding: "utf8" });
  assert.equal(result.status, status, result.stdout + result.stderr);
  return result.stdout;
}

/** Runs a subcommand on a scenario's text, and returns the results' folder. */
export function drive(command, scenario, status = 0, ...options) {
  const folder = mkdtempSync(join(scratch, "case-"));
  writeFileSync(join(folder, "s.yaml"), scenario);
  caravan(status, command, join(folder, "s.yaml"), "--out", join(folder, "out"), ...options);
  return join(folder, "out");
}

export const summary = (folder) => JSON.parse(readFileSync(join(folder, "summary.json")));

export const events = (folder) => readFileSync(join(folder, "events.jsonl"), "utf8").trim().split("\n").map(JSON.parse);

/** Hands the page to `look`, and fails if it logs an error or asks for anything else. */
export async function visit(file, look, options = {}) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, timeout: 120_000 });
  try {
    const [page, url, troubles] = [await browser.newPage({ offline: true, ...options }), pathToFileURL(file).href, []];
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => troubles.push(error.message));
    page.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
    page.on(
      "request",
      (request) => request.url() === url || request.url().startsWith("data:") || troubles.push(request.url()),
    );
    await page.goto(url);
    await look(page);
    assert.deepEqual(troubles, []);
  } finally {
    await browser.close();
  }
}
