// Stacks the charts on one time axis, and lets the pointer move along it.

import { element, hue, legend, surface, ticks, write } from "canvas.js";
import { charts } from "charts.js";
import { seconds } from "clock.js";

const LEFT = 110;
const AXIS = 18;

export class Timeline {
  #drawn = "";

  constructor(container, run, clock) {
    Object.assign(this, { container, run, clock });
    this.rows = charts(run).map((chart) => {
      const canvas = element("canvas", {
        style: `height: ${chart.height + AXIS}px`,
        role: "img",
        ariaLabel: chart.title,
      });
      const [area, unit] = [element("div", { className: "chart" }, canvas), element("span", { className: "quiet" })];
      const kinds = legend(element("ul", { className: "legend" }), chart.kinds);
      area.append(element("div", { className: "playhead" }));
      container.append(
        element("figure", {}, element("figcaption", {}, element("h2", {}, chart.title), unit, kinds), area),
      );
      this.#listen(area, chart);
      return { chart, canvas, unit };
    });
  }

  #listen(area, chart) {
    const { clock } = this;
    const part = ({ clientX }) =>
      Math.min(1, Math.max(0, (clientX - area.getBoundingClientRect().left - LEFT) / (area.clientWidth - LEFT)));
    const time = (event) => clock.from + part(event) * clock.span;
    area.addEventListener("pointerdown", (event) => {
      area.setPointerCapture(event.pointerId);
      clock.seek(time(event));
    });
    area.addEventListener("pointermove", (event) => {
      if (area.hasPointerCapture(event.pointerId)) clock.seek(time(event));
      area.title = chart.nameAt?.(event.offsetY) ?? "";
    });
    area.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      clock.show(clock.span * (event.deltaY > 0 ? 1.25 : 0.8), time(event), part(event));
    });
  }

  /** Only the playhead moves, unless the axis or the page has changed. */
  draw() {
    const { t, from, span } = this.clock;
    const width = this.container.clientWidth - LEFT;
    const x = (time) => LEFT + ((time - from) / span) * width;
    this.container.style.setProperty("--playhead", t < from || t > from + span ? "-100vw" : `${x(t)}px`);
    const drawn = String([from, span, width, hue("ink"), devicePixelRatio]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;

    const { values, step } = ticks(from, from + span, width / 90);
    for (const { chart, canvas, unit } of this.rows) {
      const { pen } = surface(canvas);
      unit.textContent = chart.draw({ pen, left: LEFT, width, from, to: from + span, x }) ?? "";
      pen.globalAlpha = 1;
      for (const tick of values) {
        write(pen, seconds(tick, step), x(tick), chart.height + 11, x(tick) > LEFT + width - 30 ? "right" : "center");
        pen.fillRect(x(tick), chart.height, 1, 3);
      }
      pen.setLineDash([4, 3]);
      pen.strokeStyle = hue("red");
      for (const moment of this.run.moments) if (moment >= from) pen.strokeRect(x(moment), 0, 0, chart.height);
    }
  }
}
