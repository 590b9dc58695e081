// What sweep.html shows.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { drive, visit } from "./common.js";

test("each point and its interval lie where the table and the axis say", async () => {
  const scenario = "duration: 5s\nhosts: 4\nmobility: { layout: { kind: line } }\nradio: { delay: 1ms }\nssme:";
  const factors = ["ssme.hold=1ms,2ms", "ssme.variant=paper,tickets", "radio.loss=0%,5%,10%"].flatMap((one) => [
    "--vary",
    one,
  ]);
  const folder = drive("sweep", scenario, 0, ...factors, "--seeds", "4", "--plot", "ssme.phases");
  await visit(join(folder, "sweep.html"), async (page) => {
    const all = (selector, read) => page.locator(selector).evaluateAll(read);
    const rows = await all("tr:has(td)", (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
    const ticks = await all("text[text-anchor=end]", (ticks) =>
      ticks.map((tick) => [+tick.textContent, +tick.getAttribute("y")]),
    );
    const points = await all("circle", (points) => points.map((point) => point.cy.baseVal.value));
    const bars = await all(".interval", (bars) => bars.map((bar) => bar.getBBox().y));
    const y = (value) => ticks[0][1] + ((ticks[1][1] - ticks[0][1]) * value) / ticks[1][0];
    assert.deepEqual([rows.length, points.length, await page.locator("svg").count()], [12, 12, 2]);
    rows.forEach(([, , , , mean, interval], at) => {
      assert.ok(
        Math.abs(points[at] - y(mean)) < 1 && Math.abs(bars[at] - y(interval.split(" to ")[1])) < 1,
        `${rows[at]}`,
      );
    });
    assert.ok(bars.some((top, at) => points[at] - top > 2));
  });
});
