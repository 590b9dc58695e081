// Brings report.html to life. Its import map has each module under its file's name.

import { Clock } from "clock.js";
import { connect } from "controls.js";
import { MapView } from "map.js";
import { RegionView } from "region.js";
import { load } from "run.js";
import { Timeline } from "timeline.js";

const run = await load(document.getElementById("data").textContent);
const clock = new Clock(run.end);
const redraw = () => clock.changed();

document.getElementById("player").hidden = false;
const views = [
  new MapView(document.getElementById("map"), run),
  run.region && new RegionView(document.getElementById("region"), run, redraw),
  new Timeline(document.getElementById("timeline"), run, clock),
];
clock.addEventListener("change", () => {
  for (const view of views) view?.draw(clock.t);
});
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
connect(run, clock);
redraw();
