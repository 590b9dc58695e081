// What report.html shows, against the history that it was drawn from.

import assert from "node:assert/strict";
import { appendFileSync, cpSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { caravan, drive, events, example, repository, summary, visit } from "./common.js";

const TRIO = "duration: 3s\nhosts: [a, b, c]\nlinks: [[a, b], [b, c]]\nradio: { delay: 1ms }\nssme: { hold: 5ms }\n";

const drawn = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

function report(folder, look, options) {
  const ready = async (page) => {
    await page.locator("#map-state").getByText("link").waitFor();
    await look(page);
  };
  return visit(join(folder, "report.html"), ready, options);
}

async function stateAt(page, t, view = "map") {
  await page.evaluate((t) => {
    location.hash = `t=${t}`;
    dispatchEvent(new Event("hashchange"));
  }, t);
  await drawn(page);
  return page.textContent(`#${view}-state`);
}

/** The middle of the canvas's pixels that have exactly that hue, if any have. */
function spot(page, selector, hue) {
  const find = (canvas, hue) => {
    const wanted = Number.parseInt(getComputedStyle(canvas).getPropertyValue(`--${hue}`).slice(1), 16);
    const { buffer } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    const [pixels, found] = [new DataView(buffer), []];
    for (let at = 0; at < buffer.byteLength; at += 4)
      if (pixels.getUint32(at) === wanted * 256 + 255) found.push(at / 4);
    const mean = (of) => found.reduce((sum, at) => sum + of(at), 0) / found.length;
    return found.length > 0 ? [mean((at) => at % canvas.width), mean((at) => at / canvas.width)] : null;
  };
  return page.locator(selector).first().evaluate(find, hue);
}

/** Where the page puts a host, in metres. */
function position(page, host, t) {
  const ask = async ([host, t]) => {
    const run = await (await import("run.js")).load(document.getElementById("data").textContent);
    return run.places.at(t * 1e6)[run.hosts.indexOf(host)].map((centimetres) => Math.round(centimetres / 100));
  };
  return page.evaluate(ask, [host, t]);
}

function linksAt(history, t) {
  const changes = history.filter((record) => record.t <= t && ["link_up", "link_down"].includes(record.event));
  return changes.reduce((count, { event }) => count + (event === "link_up" ? 1 : -1), 0);
}

for (const colorScheme of ["light", "dark"]) {
  test(`the map agrees with the history, in the ${colorScheme}`, async () => {
    const folder = drive("sim", example("topologies/convoy.yaml"));
    const history = events(folder);
    const entries = history.filter(({ event }) => event === "cs_enter");
    const look = async (page) => {
      assert.match(await page.textContent("h1"), /^Pass/);
      const paper = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      assert.equal(paper === "rgb(255, 255, 255)", colorScheme === "light");
      assert.equal(await spot(page, "#map canvas", "green"), null);
      for (const { t, host } of entries.filter((_, at) => at % 300 === 7)) {
        const hop = history.findLast((record) => record.event === "token_sent" && record.t <= t + 0.001);
        const links = `${linksAt(history, t + 0.001)} links`;
        assert.equal(
          await stateAt(page, t + 0.001),
          `${links}; critical section: ${host}; the token's last hop: ${hop.host} to ${hop.to}`,
        );
      }
      const scout = entries.filter(({ host }) => host === "scout");
      const places = [];
      for (const { t } of [scout[0], scout.at(-1)]) {
        await stateAt(page, t + 0.001);
        places.push(await spot(page, "#map canvas", "green"));
      }
      assert.ok(places[1][0] - places[0][0] > 900, `the scout crosses the map: ${places}`);
      assert.deepEqual(await page.locator("#timeline h2").allTextContents(), [
        "Critical sections and faults",
        "Hops per phase",
      ]);
    };
    await report(folder, look, { colorScheme });
  });
}

test("the keyboard alone plays, scrubs, steps and zooms", async () => {
  const folder = drive("sim", TRIO);
  await report(folder, async (page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      await drawn(page);
      return Number.parseFloat(await page.textContent("#now"));
    };
    assert.equal(await page.textContent("#map h2"), "Network");
    assert.equal(await press("ArrowRight", "ArrowRight"), 0.06);
    assert.equal(await press("+", "ArrowLeft", "0"), 0.045);
    const first = events(folder).find(({ event }) => event === "token_sent" || event === "cs_enter");
    assert.ok(Math.abs((await press("]")) - first.t) < 1e-4);
    assert.equal(await press("["), 0);
    await press("Tab", "Enter");
    await page.getByText("3.0000 s").waitFor();
    assert.equal(await press("Tab", "Tab", "Tab", "Home"), 0);
    await press("Space");
    await page.getByText("3.0000 s").waitFor();
  });
});

test("an overlap links to its moment, and shows the records that prove it", async () => {
  const folder = drive("sim", TRIO);
  const history = events(folder);
  const exit = history.findIndex(({ event, t }) => event === "cs_exit" && t > 2);
  const entry = history.findIndex(({ event }, at) => event === "cs_enter" && at > exit);
  const [late] = history.splice(exit, 1);
  history.splice(entry, 0, { ...late, t: history[entry - 1].t + 0.001 });
  const [intruder, other] = [history[entry - 1].host, late.host];
  assert.notEqual(intruder, other);
  writeFileSync(join(folder, "events.jsonl"), history.map((record) => `${JSON.stringify(record)}\n`).join(""));
  caravan(0, "report", folder);
  await report(folder, async (page) => {
    assert.match(await page.textContent("h1"), /^Fail/);
    const proof = (await page.locator(".proof code").allTextContents()).map(JSON.parse);
    assert.deepEqual(
      proof.map(({ event, host }) => `${event} ${host}`),
      [`cs_enter ${other}`, `cs_enter ${intruder}`, `cs_exit ${other}`],
    );
    await stateAt(page, 0);
    await page.getByText("Go to").press("Enter");
    await drawn(page);
    assert.ok(
      (await page.textContent("#map-state")).includes(`critical section: ${[intruder, other].sort().join(", ")};`),
    );
  });
});

test("a broken constraint shows its commits, and the point outside its region", async () => {
  const folder = drive("sim", example("studies/localized.yaml"), 1, "--set", "compacts.flaw=corners_only");
  await report(folder, async (page) => {
    const proof = (await page.locator(".proof code").allTextContents()).map(JSON.parse);
    const { x, y } = Object.assign({}, ...proof.map(({ writes }) => writes));
    assert.ok(x * x + y * y < 1);
    assert.match(
      await page.textContent("#region-state"),
      new RegExp(`^x = ${x},.*; y = ${y},.*; outside constraint ring$`),
    );
    await page.selectOption("#across", "y");
    await drawn(page);
    assert.match(await page.textContent("#region-state"), /^y = .*; x = /);
  });
});

for (const [constraint, holds] of [
  ["x^2 + y^2 <= 25", (x, y) => x * x + y * y <= 25 + 1e-4],
  ["2*x + 3*y <= 12", (x, y) => 2 * x + 3 * y <= 12 + 1e-4],
]) {
  test(`the point stays in the box, and the box inside ${constraint}`, async () => {
    const folder = drive(
      "sim",
      `
      duration: 10s
      hosts: [office, depot, a, b]
      links: [[depot, a], [depot, b]]
      radio: { delay: 5ms }
      compacts:
        server: office
        stations: depot
        items: { x: { kind: variable, host: a, value: 1 }, y: { kind: variable, host: b, value: 2 } }
        constraints: ${constraint}
        script: [{ host: a, every: 130ms, tx: set x -5.0..5.0 }, { host: b, every: 170ms, tx: set y -5.0..5.0 }]`,
    );
    const boxes = new Set();
    await report(folder, async (page) => {
      for (let t = 0; t < 10; t += 0.37) {
        const state = (await stateAt(page, t, "region")).replaceAll("∞", "Infinity");
        const [x, y] = [...state.matchAll(/= (\S+), within (\S+) to ([^;]+)/g)].map((side) =>
          side.slice(1).map(Number),
        );
        assert.ok(
          [x, y].every(([value, low, high]) => low <= value && value <= high),
          state,
        );
        assert.ok(
          x.slice(1).every((one) => y.slice(1).every((other) => holds(one, other))),
          state,
        );
        boxes.add(String([x[2], y[2]]));
      }
      assert.ok(boxes.size > 3 && (await spot(page, "#region canvas", "orange")));
    });
  });
}

test("a small region far from zero keeps its digits", async () => {
  const far = example("docs/tutorial.md").split("```yaml")[2].split("```")[0];
  const settings = [
    "items.x.value=123456790",
    "constraints=(x - 123456789)^2 + y^2 <= 25",
    "items.x.swing=0.05",
    "flaw=both_enlarge",
  ];
  const folder = drive("sim", far, 1, ...settings.flatMap((setting) => ["--set", `compacts.${setting}`]));
  await report(folder, async (page) => {
    const proof = (await page.locator(".proof code").allTextContents()).map(JSON.parse);
    const { x, y } = Object.assign({}, ...proof.map(({ writes }) => writes));
    assert.match(await page.textContent("#region-state"), new RegExp(`^x = ${x},.*; y = ${y},.*; outside`));
  });
});

test("a pass claims no recovery that was not seen", async () => {
  const said = (events) => readFileSync(join(drive("sim", `${TRIO}events: [${events}]`), "report.html"), "utf8");
  assert.match(said("{ at: 2.9s, crash: c }"), /The run ended before all had been served again/);
  assert.match(said("{ at: 1s, crash: c }, { at: 1.2s, restart: c }"), /All were served again after every fault/);
});

test("transactions are counted once each, by outcome, across crashes", async () => {
  const folder = drive("sim", example("studies/chaos.yaml"));
  const { compacts } = summary(folder);
  await report(folder, async (page) => {
    const legend = await page.locator("#timeline figure:last-child li").allTextContents();
    const counts = Object.fromEntries(
      legend.map((text) => text.split(": ")).map(([name, count]) => [name, Number(count)]),
    );
    assert.equal(
      counts["final, with no message"] + counts["final, after asking"] + counts["confirmed later"],
      compacts.commits,
    );
    assert.deepEqual([counts["to be redone"] ?? 0, counts.refused], [compacts.redone, compacts.refused]);
    assert.ok(await spot(page, "#timeline canvas[aria-label=Leases]", "blue"));
  });
});

test("positions follow freezes, moves and waits", async () => {
  const folder = drive(
    "sim",
    `
    duration: 10s
    hosts: [a, b]
    radio: { range: 500m, delay: 1ms }
    mobility: { paths: { a: [{ x: 0, y: 0 }], b: [{ x: 0, y: 0 }, { at: 10s, x: 100, y: 0 }] } }
    ssme: { hold: 300ms }
    events:
      - { at: 1s, corrupt: all }
      - { at: 1s, wait: converged }
      - { at: 2s, mobility: freeze }
      - { at: 4s, mobility: resume }
      - { at: 6s, move: { host: b, x: 40, y: 100, speed: 20 } }`,
  );
  const { seconds } = events(folder).find(({ event }) => event === "waited");
  await report(folder, async (page) => {
    assert.ok(seconds > 1);
    for (const [t, place] of [
      [0.5, [10, 0]],
      [3, [20, 0]],
      [5, [30, 0]],
      [8, [40, 40]],
    ]) {
      assert.deepEqual(await position(page, "b", t + seconds), place);
    }
  });
});

test("a real run's failed command is shown, and users' text stays text", async () => {
  const trap = "</script><img src=x onerror=alert(1)>";
  const folder = drive(
    "run",
    `
    duration: 2s
    tolerance: 2min
    hosts: [office, depot, van]
    links: [[depot, van]]
    compacts: { server: office, stations: depot, items: { note: { kind: lease, value: "${trap}", term: 1s } } }
    commands: [{ host: van, run: exit 7 }]`,
    1,
  );
  await report(folder, async (page) => {
    assert.equal(JSON.parse(await page.textContent(".proof code")).exit, 7);
    assert.ok((await page.textContent(".figures")).includes(trap));
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("old, damaged and empty runs are drawn too", async () => {
  const [old, damaged] = [drive("sim", TRIO), drive("sim", TRIO)];
  rmSync(old, { recursive: true });
  cpSync(join(repository, "orchestrator/tests/folders/format-1"), old, { recursive: true });
  appendFileSync(
    join(damaged, "events.jsonl"),
    '{"t":1e300,"event":"link_up","a":"?"}\n{"t":-1,"event":"cs_enter"}\n\0\n',
  );
  rmSync(join(damaged, "scenario.yaml"));
  const lone = drive("run", "{ duration: 1ms, hosts: 1, tolerance: 2min }");
  for (const [folder, verdict] of [
    [old, /^Pass/],
    [damaged, /^Unknown/],
    [lone, /^Pass/],
  ]) {
    caravan(0, "report", folder);
    await report(folder, async (page) => assert.match(await page.textContent("h1"), verdict));
  }
});

test("more link changes than fit are sampled, and the page says so", async () => {
  const folder = drive(
    "sim",
    "{ duration: 100s, hosts: 1000, ssme: { members: [h0, h1] }, node: { beacon: 1min } }",
    3,
  );
  const history = readFileSync(join(folder, "events.jsonl"), "utf8")
    .split("\n")
    .map((line) => ({ line, t: line && JSON.parse(line).t }));
  let state = 1;
  const random = (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
  // A thousand links are up at any time, and each lasts for a fifth of a second.
  const up = [];
  for (let change = 0; change < 500_000; change++) {
    const [t, a] = [(change * 199 + random(99)) / 1e6, change % 1000];
    const record = (event, b) => ({ t, line: JSON.stringify({ t, event, a: `h${a}`, b: `h${b}`, planned: t }) });
    if (change >= 1000) history.push(record("link_down", up[a]));
    up[a] = (a + 1 + random(499)) % 1000;
    history.push(record("link_up", up[a]));
  }
  const lines = history.filter(({ line }) => line).sort((one, other) => one.t - other.t);
  writeFileSync(join(folder, "events.jsonl"), `${lines.map(({ line }) => line).join("\n")}\n`);
  caravan(0, "report", folder);
  assert.ok(statSync(join(folder, "report.html")).size < 10e6);
  await report(folder, async (page) => {
    assert.match(await page.textContent("#notes"), /Links are sampled every/);
    assert.match(await stateAt(page, 50), /^1000 links/);
  });
});
