// The hosts, their links and the token, at one moment.

import { counted, extent, hue, legend, short, surface, ticks, write } from "canvas.js";
import { CRASHED, HOST_KINDS, INSIDE, PAUSED, RADIO_OFF } from "kinds.js";
import { layout } from "layout.js";
import { upTo } from "run.js";

const TRAIL = 8;
const MARGIN = 36;
const LONGEST_LABEL = 120;
/** Up to this many hosts have labels, and links that bend so that a row of hosts does not hide them. */
const FEW = 60;
const STATES = [RADIO_OFF, PAUSED, CRASHED];
const BOTH_WAYS = 3;

export class MapView {
  #spots = [];

  constructor(figure, run) {
    Object.assign(this, { run, canvas: figure.querySelector("canvas"), state: figure.querySelector(".state") });
    const { paths } = run.places;
    const visited = paths.flatMap((path) => path?.at.filter(Boolean) ?? []);
    this.graph = visited.length === 0 ? layout(run.hosts.length, run.links) : null;
    this.unplaced = this.graph ? [] : [...run.hosts.keys()].filter((host) => !paths[host]);
    this.bounds = [0, 1].map((axis) => extent((this.graph ?? visited).map((point) => point[axis])));
    this.few = run.hosts.length <= FEW;
    const [width, height] = this.bounds.map(([low, high]) => high - low);
    const tallest = run.hosts.length > 20 ? 36 : 22;
    if (!run.region)
      this.canvas.style.setProperty("--height", `${Math.min(tallest, 11 + (60 * height) / (width || 1))}rem`);

    const states = STATES.filter((kind) => run.spans.kind.includes(kind)).map((kind) => HOST_KINDS[kind]);
    const mutex = run.mutex ? [{ name: "the token's trail", hue: "blue" }, HOST_KINDS[INSIDE]] : [];
    legend(figure.querySelector(".legend"), [...mutex, ...states]);
    figure.querySelector("h2").textContent = this.graph ? "Network" : "Map";
    this.canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
      const host = this.#spots.findIndex((spot) => spot && Math.hypot(spot[0] - offsetX, spot[1] - offsetY) < 8);
      this.canvas.title = run.hosts[host] ?? "";
    });
  }

  draw(t) {
    const { pen, width, height } = surface(this.canvas);
    const { links, mutex, spans } = this.run;
    this.#place(pen, width, height, t);
    const up = links.at(t);
    const oneWay = up.filter((row) => links.ways[row] !== BOTH_WAYS);
    Object.assign(pen, { strokeStyle: hue("quiet"), globalAlpha: 0.4 });
    for (const rows of [up.filter((row) => links.ways[row] === BOTH_WAYS), oneWay]) {
      pen.setLineDash(rows === oneWay ? [3, 3] : []);
      // One stroke for each is far quicker than one path of thousands.
      for (const row of rows) this.#join(pen, links.a[row], links.b[row]);
    }
    pen.setLineDash([]);

    const states = new Map();
    const faults = spans.at(t);
    for (const kind of STATES)
      for (const row of faults) if (spans.kind[row] === kind) states.set(spans.lane[row], kind);
    const inside = mutex ? mutex.entries.at(t).map((row) => mutex.entries.lane[row]) : [];
    for (const host of inside) states.set(host, INSIDE);
    const token = mutex && this.#trail(pen, t);
    this.#hosts(pen, states, token);
    this.state.textContent = [counted(up.length, "link"), ...this.#words(t, states, token)].join("; ");
  }

  #place(pen, width, height, t) {
    const [[left, right], [bottom, top]] = this.bounds;
    const strip = this.unplaced.length > 0 ? MARGIN : 0;
    const fit = Math.min((width - 2 * MARGIN) / (right - left), (height - strip - 2 * MARGIN) / (top - bottom));
    const scale = Math.min(fit, this.graph ? 160 : 1);
    const spot = (point) =>
      point && [
        width / 2 + (point[0] - (left + right) / 2) * scale,
        (height + strip) / 2 - (point[1] - (bottom + top) / 2) * scale,
      ];
    this.#spots = (this.graph ?? this.run.places.at(t)).map(spot);
    this.unplaced.forEach((host, at) => {
      this.#spots[host] = [100 + ((width - 100) * (at + 0.5)) / this.unplaced.length, MARGIN - 6];
    });
    if (strip) write(pen, "no position:", 10, MARGIN - 6, "left");
    if (this.graph || !(scale > 0)) return;
    const { step } = ticks(0, width / scale / 100, 16);
    write(pen, `${short(step)} m`, 16 + step * 100 * scale, height - 12, "left");
    pen.fillRect(10, height - 13, step * 100 * scale, 2);
  }

  #join(pen, a, b) {
    const [from, to] = [this.#spots[Math.min(a, b)], this.#spots[Math.max(a, b)]];
    if (!from || !to) return;
    const bend = this.few ? 0.15 : 0;
    pen.beginPath();
    pen.moveTo(...from);
    const [x, y] = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
    if (bend) pen.quadraticCurveTo(x - (to[1] - from[1]) * bend, y + (to[0] - from[0]) * bend, ...to);
    else pen.lineTo(...to);
    pen.stroke();
  }

  /** Returns the host that a token was last sent to. */
  #trail(pen, t) {
    const { hops } = this.run.mutex;
    const sent = upTo(hops.t, t);
    for (let age = Math.min(TRAIL, sent); age > 0; age--) {
      const freshness = 1 - (age - 1) / TRAIL;
      Object.assign(pen, { strokeStyle: hue("blue"), globalAlpha: freshness, lineWidth: 1 + 3 * freshness });
      this.#join(pen, hops.from[sent - age], hops.to[sent - age]);
    }
    return hops.to[sent - 1];
  }

  #hosts(pen, states, token) {
    const { hosts, fixed } = this.run;
    const [plain, labels] = [hue("ink"), []];
    Object.assign(pen, { globalAlpha: 1, lineWidth: 2, strokeStyle: hue("blue") });
    const isMarked = (host) => states.has(host) || host === token;
    for (const host of [...hosts.keys()].sort((one, other) => isMarked(one) - isMarked(other))) {
      if (!this.#spots[host]) continue;
      const [[x, y], state] = [this.#spots[host], states.get(host)];
      const radius = state === INSIDE ? 8 : (this.few ? 4.5 : 1.8) + 1.5 * isMarked(host);
      pen.fillStyle = state === undefined ? plain : hue(HOST_KINDS[state].hue);
      pen.beginPath();
      if (fixed.has(host)) pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
      else pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
      if (host === token) {
        pen.beginPath();
        pen.arc(x, y, radius + 4, 0, 2 * Math.PI);
        pen.stroke();
      }
      if (this.few || state === INSIDE) labels.unshift([hosts[host], x, y]);
    }
    drawLabels(pen, labels, this.canvas.clientWidth);
  }

  #words(t, states, token) {
    const { hosts, mutex } = this.run;
    const words = [INSIDE, ...STATES].flatMap((kind) => {
      const names = [...states].filter(([, state]) => state === kind).map(([host]) => hosts[host]);
      const more = names.length > 6 ? ` and ${names.length - 6} more` : "";
      return names.length > 0 ? [`${HOST_KINDS[kind].name}: ${names.sort().slice(0, 6).join(", ")}${more}`] : [];
    });
    if (hosts[token] === undefined) return words;
    const hop = mutex.service ? "the last hop drawn" : "the token's last hop";
    return [...words, `${hop}: ${hosts[mutex.hops.from[upTo(mutex.hops.t, t) - 1]]} to ${hosts[token]}`];
  }
}

/** Each goes above its host, or else below, or else nowhere. */
function drawLabels(pen, labels, width) {
  const taken = [];
  for (const [name, middle, y] of labels) {
    const half = Math.min(pen.measureText(name).width, LONGEST_LABEL) / 2 + 2;
    const x = Math.min(Math.max(middle, half), width - half);
    const isFree = (at) =>
      taken.every((other) => Math.abs(other.y - at) > 12 || Math.abs(other.x - x) > other.half + half);
    const at = [y - 19, y + 20].find(isFree);
    if (at === undefined) continue;
    taken.push({ x, y: at, half });
    write(pen, name, x, at, "center", LONGEST_LABEL);
  }
}
