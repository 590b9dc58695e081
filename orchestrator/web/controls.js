// The buttons, keys and links that move the clock.

import { seconds } from "clock.js";
import { upTo } from "run.js";

const SPEEDS = [0.001, 0.01, 0.1, 1, 10, 100, 1000];

const byId = (id) => document.getElementById(id);

/** The nearest time before or after t at which something on the map or in the region changes. */
function nextEvent({ links, spans, mutex, region }, t, way) {
  const signals = region?.variables.flatMap(({ value, low, high }) => [value, low, high]) ?? [];
  const tables = [links, spans, mutex?.hops, mutex?.entries, ...signals].filter(Boolean);
  const times = tables.map((table) => table.t[way > 0 ? upTo(table.t, t) : upTo(table.t, Math.ceil(t) - 1) - 1]);
  const found = times.filter((time) => time !== undefined);
  return found.reduce((best, time) => (way * time < way * best ? time : best), way * Infinity);
}

/** `#t=SECONDS` names a moment. With `from`, the charts close in on what happened since then. */
function follow(fragment, clock) {
  const parameters = new URLSearchParams(fragment.slice(1));
  const [t, from] = ["t", "from"].map((name) => Math.round(Number.parseFloat(parameters.get(name)) * 1e6));
  if (!Number.isFinite(t)) return;
  clock.play(false);
  clock.seek(t);
  if (Number.isFinite(from)) clock.show(Math.max(6 * (t - from), from === t ? clock.end / 20 : 10_000), t, 0.5);
}

export function connect(run, clock) {
  const [slider, menu] = [byId("time"), byId("speed")];
  const actions = {
    play: () => clock.play(!clock.playing),
    previous: () => clock.seek(nextEvent(run, clock.t, -1)),
    next: () => clock.seek(nextEvent(run, clock.t, 1)),
    "zoom-in": () => clock.zoom(2),
    "zoom-out": () => clock.zoom(0.5),
    "zoom-all": () => clock.zoom(0),
  };
  const keys = {
    " ": actions.play,
    "[": actions.previous,
    "]": actions.next,
    "+": actions["zoom-in"],
    "=": actions["zoom-in"],
    "-": actions["zoom-out"],
    0: actions["zoom-all"],
    ArrowLeft: () => clock.seek(clock.t - clock.span / 100),
    ArrowRight: () => clock.seek(clock.t + clock.span / 100),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTaken = target.matches("select") || (key === " " && target.matches("button, summary"));
    // AltGr, which some keyboards need for brackets, counts as both Ctrl and Alt.
    if (isTaken || event.ctrlKey !== event.altKey || event.metaKey || !Object.hasOwn(keys, key)) return;
    event.preventDefault();
    keys[key]();
  });

  slider.addEventListener("input", () => clock.seek((slider.value / slider.max) * clock.end));
  clock.speed = SPEEDS.findLast((speed) => speed <= Math.max(1, clock.end / 60e6));
  menu.append(...SPEEDS.map((speed) => new Option(`${speed}×`, speed, false, speed === clock.speed)));
  menu.addEventListener("change", () => Object.assign(clock, { speed: Number(menu.value) }));
  clock.addEventListener("change", () => {
    slider.value = (clock.t / clock.end) * slider.max;
    slider.ariaValueText = seconds(clock.t, Math.min(1000, clock.span / 1e4));
    byId("now").textContent = slider.ariaValueText;
    byId("play").textContent = clock.playing ? "Pause" : "Play";
  });

  // A link to the present fragment fires no `hashchange`.
  for (const link of document.querySelectorAll("header a")) {
    link.addEventListener("click", () => {
      follow(link.hash, clock);
      byId("player").scrollIntoView();
      slider.focus({ preventScroll: true });
    });
  }
  addEventListener("hashchange", () => follow(location.hash, clock));
  follow(location.hash || (document.querySelector("header a")?.hash ?? ""), clock);
}
