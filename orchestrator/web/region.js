// The constraints on two variables, with the box that the hosts hold and the point that their values make: figures 3
// and 4 of the PRO-MOTION paper. Any other variable is held at its value of the moment.

import { extent, hue, legend, sum, surface, ticks, write } from "canvas.js";
import { upTo } from "run.js";

const [BOTTOM, EDGE] = [24, 10];
/** The region is sampled on a grid with this many cells a side, or fewer if its constraints are long. */
const CELLS = 400;
const WORK = 4e6;
const TRAIL = 40;

const signalAt = (signal, t) => signal.values[upTo(signal.t, t) - 1] ?? null;

const variablesOf = ({ terms }) => [...new Set(terms.flatMap(([, monomial]) => monomial))];

/** Each constraint on the pair, as terms [factor, power of x, power of y]. */
function slice(constraints, [x, y], point) {
  const concerned = constraints.filter(({ variables }) => variables.includes(x) || variables.includes(y));
  return concerned.map(({ terms }) => {
    const sums = new Map();
    for (const [factor, monomial] of terms) {
      const powers = [x, y].map((variable) => monomial.filter((other) => other === variable).length);
      const value = monomial.reduce((value, at) => (at === x || at === y ? value : value * point[at]), factor);
      sums.set(String(powers), [value + (sums.get(String(powers))?.[0] ?? 0), ...powers]);
    }
    return [...sums.values()];
  });
}

function holds(constraints, x, y) {
  for (const terms of constraints) {
    let total = 0;
    for (const term of terms) {
      let value = term[0];
      for (let power = term[1]; power > 0; power--) value *= x;
      for (let power = term[2]; power > 0; power--) value *= y;
      total += value;
    }
    if (total < 0) return false;
  }
  return true;
}

export class RegionView {
  #shading = document.createElement("canvas");
  #shaded = "";

  constructor(figure, { region: { variables, constraints }, moments }, changed) {
    Object.assign(this, { variables, canvas: figure.querySelector("canvas"), state: figure.querySelector(".state") });
    this.constraints = constraints.map((constraint) => ({ ...constraint, variables: variablesOf(constraint) }));
    const broken = moments.flatMap((t) => this.#broken(t));
    const sets = [...broken, ...this.constraints].map((constraint) => constraint.variables);
    const pair = sets.find((set, at) => set.length === 2 || (set.length > 2 && at < broken.length)) ??
      sets.find((set) => set.length > 2) ?? [0, 1];
    const menus = [...figure.querySelectorAll("select")];
    menus.forEach((menu, axis) => {
      menu.append(...variables.map(({ name }) => new Option(name)));
      menu.selectedIndex = pair[axis];
      menu.addEventListener("change", () => {
        if (menu.selectedIndex === this.pair[1 - axis]) menus[1 - axis].selectedIndex = this.pair[axis];
        this.#choose(menus);
        changed();
      });
    });
    this.#choose(menus);
    legend(figure.querySelector(".legend"), [
      { name: "allowed", hue: "sky" },
      { name: "box", hue: "orange" },
      { name: "values", hue: "ink" },
    ]);
    figure.hidden = false;
  }

  /** The axes take in all that the pair and its box ever were, and the region's edges if they are near. */
  #choose(menus) {
    this.pair = menus.map((menu) => menu.selectedIndex);
    const point = this.variables.map(({ value }) => signalAt(value, 0));
    const [constraints, start] = [slice(this.constraints, this.pair, point), this.pair.map((at) => point[at])];
    this.axes = this.pair.map((variable, axis) => {
      const { first, value, low, high } = this.variables[variable];
      const seen = extent([value, low, high].flatMap(({ values }) => values.filter((one) => one !== null)));
      const reach = seen[1] - seen[0] || Math.abs(first) || 1;
      const edges = [-1, 1].flatMap((way) => {
        const steps = Array.from({ length: 100 }, (_, step) => start[axis] + (way * reach * step) / 33);
        return steps.find((at) => !holds(constraints, ...start.with(axis, at))) ?? [];
      });
      const [least, most] = extent([...seen, ...edges]);
      const margin = Math.max(most - least, reach) * 0.2;
      return [least - margin, most + margin];
    });
  }

  draw(t) {
    const { pen, width, height } = surface(this.canvas);
    const [[left, right], [bottom, top]] = this.axes;
    const down = height - BOTTOM - EDGE;
    const widest = (labels) => Math.max(0, ...labels.map(([, text]) => pen.measureText(text).width));
    const ups = this.#labels(1, down / 50);
    const margin = widest(ups) + 14;
    const across = width - margin - EDGE;
    const x = (value) => margin + ((value - left) / (right - left)) * across;
    const y = (value) => EDGE + ((top - value) / (top - bottom)) * down;
    for (const [at, text] of ups) write(pen, text, margin - 6, y(at), "right");
    for (const [at, text] of this.#labels(0, across / (widest(this.#labels(0, 8)) + 40))) {
      write(pen, text, x(at), height - 11, "center");
    }
    pen.rect(margin, EDGE, across, down);
    pen.clip();

    const point = this.variables.map(({ value }) => signalAt(value, t));
    this.#shade(slice(this.constraints, this.pair, point));
    pen.globalAlpha = 0.3;
    pen.drawImage(this.#shading, margin, EDGE, across, down);

    const pair = this.pair.map((variable) => this.variables[variable]);
    const sides = pair.map(({ low, high }) => [signalAt(low, t), signalAt(high, t)]);
    if (sides.every((side) => side.some((end) => end !== null))) {
      const [x0, x1] = [x(sides[0][0] ?? 2 * left - right), x(sides[0][1] ?? 2 * right - left)];
      const [y0, y1] = [y(sides[1][0] ?? 2 * bottom - top), y(sides[1][1] ?? 2 * top - bottom)];
      Object.assign(pen, { fillStyle: hue("orange"), globalAlpha: 0.18 }).fillRect(x0, y0, x1 - x0, y1 - y0);
      Object.assign(pen, { strokeStyle: hue("orange"), globalAlpha: 1, lineWidth: 2 });
      pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
    }

    const changes = pair.flatMap(({ value }) => {
      const done = upTo(value.t, t);
      return value.t.slice(Math.max(0, done - TRAIL), done);
    });
    const times = changes.sort((one, other) => one - other).slice(-TRAIL);
    const spots = [...times, t].map((time) => [x(signalAt(pair[0].value, time)), y(signalAt(pair[1].value, time))]);
    pen.beginPath();
    for (const spot of spots) pen.lineTo(...spot);
    Object.assign(pen, { strokeStyle: hue("ink"), globalAlpha: 0.35, lineWidth: 1 }).stroke();
    pen.beginPath();
    pen.arc(...spots.at(-1), 4.5, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: hue("ink"), globalAlpha: 1 }).fill();

    const words = pair.map(({ name, value }, axis) => {
      const [low, high] = sides[axis].map((end, side) => (end === null ? ["-∞", "∞"][side] : this.#text(axis, end)));
      const bounds = sides[axis].some((end) => end !== null) ? `, within ${low} to ${high}` : "";
      return `${name} = ${this.#text(axis, signalAt(value, t))}${bounds}`;
    });
    words.push(...new Set(this.#broken(t).map(({ name }) => `outside constraint ${name}`)));
    this.state.textContent = words.join("; ");
  }

  /** A variable's value, to a ten-millionth of its axis as far as a float goes. */
  #text(axis, offset) {
    const [low, high] = this.axes[axis];
    const step = 10 ** Math.floor(Math.log10(high - low) - 7);
    const value = Math.round((this.variables[this.pair[axis]].first + offset) / step) * step;
    return String(Number(value.toPrecision(15)));
  }

  #labels(axis, most) {
    const [{ first }, [low, high]] = [this.variables[this.pair[axis]], this.axes[axis]];
    return ticks(first + low, first + high, most).values.map((tick) => [tick - first, this.#text(axis, tick - first)]);
  }

  /** The constraints that fail by more than rounding could explain. Only the checker is exact. */
  #broken(t) {
    const point = this.variables.map(({ value }) => signalAt(value, t));
    return this.constraints.filter(({ terms }) => {
      const values = terms.map(([factor, monomial]) => monomial.reduce((value, at) => value * point[at], factor));
      return sum(values) < -1e-12 * sum(values.map(Math.abs));
    });
  }

  #shade(constraints) {
    const shaded = JSON.stringify([constraints, this.axes, hue("sky")]);
    if (shaded === this.#shaded) return;
    this.#shaded = shaded;
    const [[left, right], [bottom, top]] = this.axes;
    const cells = Math.min(CELLS, Math.ceil(Math.sqrt(WORK / constraints.flat().length)));
    const pen = Object.assign(this.#shading, { width: cells, height: cells }).getContext("2d");
    pen.fillStyle = hue("sky");
    for (let row = 0; row < cells; row++) {
      const y = top - ((row + 0.5) / cells) * (top - bottom);
      for (let column = 0, from = 0; column <= cells; column++) {
        if (column < cells && holds(constraints, left + ((column + 0.5) / cells) * (right - left), y)) continue;
        if (column > from) pen.fillRect(from, row, column - from, 1);
        from = column + 1;
      }
    }
  }
}
