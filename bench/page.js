// Prints how long Chromium takes to open a report, to jump in it, to zoom its charts, and to play it.

import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2] });
const page = await browser.newPage();
await page.goto(process.argv[3]);
await page.locator("#map-state").getByText("link").waitFor();
const times = await page.evaluate(async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const each = async (count, act) => {
    const since = performance.now();
    for (let step = 0; step < count; step++) {
      act(step);
      await frame();
    }
    return (performance.now() - since) / count;
  };
  const [open, slider] = [performance.now(), document.getElementById("time")];
  const jump = await each(20, (step) =>
    Object.assign(slider, { value: (step * 379) % 1000 }).dispatchEvent(new Event("input")),
  );
  const zoom = await each(10, (step) => document.getElementById(step % 2 ? "zoom-out" : "zoom-in").click());
  document.getElementById("play").click();
  return { open, jump, zoom, "frame of play": await each(60, () => {}) };
});
console.log(
  Object.entries(times)
    .map(([what, time]) => `${what} ${time.toFixed(0)} ms`)
    .join(", "),
);
await browser.close();
