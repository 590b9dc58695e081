// The charts that share the time axis. Each has a title, kinds for its legend, a height, and a way to draw itself.
//
// A chart is drawn on a `plot`: its pen, the `left` edge and the `width` of its area, its time `from` and `to`, and `x`.

import { extent, hue, short, sum, ticks, write } from "canvas.js";
import { seconds } from "clock.js";
import { COMMAND, HOST_KINDS, INSIDE, LEASE_KINDS, OUTCOMES, PARTITION } from "kinds.js";
import { upTo } from "run.js";

const LANE = 16;
const TALLEST = 480;
const HEIGHT = 90;

/** `layers` are spans, and `place` says how far down each of their lanes is. Lane -1 is all of them. */
function lanes(title, names, kinds, layers, place) {
  const used = new Set(layers.flatMap(({ kind, t }) => kind ?? (t.length > 0 ? [INSIDE] : [])));
  const height = Math.min(TALLEST, names.length * LANE);
  const pitch = height / names.length;
  const draw = ({ pen, left, width, from, to, x }) => {
    const every = Math.ceil(13 / pitch);
    for (let lane = every > 2 ? every >> 1 : 0; lane < names.length; lane += every) {
      write(pen, names[lane], left - 8, Math.min(Math.max(6, (lane + 0.5) * pitch), height - 6), "right", left - 10);
      pen.fillStyle = hue("panel");
      if (every === 1) pen.fillRect(left, lane * pitch + 1, width, pitch - 2);
    }
    const gap = pitch > 6 ? 1 : 0;
    // Later kinds lie under earlier ones, except that critical sections are too many to lie over faults.
    const order = [...kinds.keys()]
      .reverse()
      .sort((one, other) => (kinds[other].isGround ?? 0) - (kinds[one].isGround ?? 0));
    for (const kind of order.filter((kind) => used.has(kind))) {
      pen.fillStyle = hue(kinds[kind].hue);
      for (const spans of layers) {
        const covered = new Float32Array(names.length).fill(-1);
        for (const row of spans.within(from, to)) {
          if ((spans.kind?.[row] ?? INSIDE) !== kind) continue;
          const [lane, start] = [place(spans.lane[row]), x(Math.max(from, spans.t[row]))];
          const end = Math.max(start + (kinds[kind].least ?? 1), x(Math.min(to, spans.end[row])));
          if (end <= covered[lane] + 0.5) continue;
          covered[lane] = end;
          pen.globalAlpha = spans.count?.[row] > 1 ? 0.3 : 1;
          if (lane < 0) pen.fillRect(start, 0, end - start, height);
          else pen.fillRect(start, lane * pitch + gap, end - start, Math.max(pitch - 2 * gap, 1));
        }
      }
    }
  };
  const shown = kinds.filter((_, kind) => used.has(kind));
  return { title, kinds: shown, height, draw, nameAt: (y) => names[Math.floor(y / pitch)] };
}

function hosts({ hosts, mutex, spans }) {
  const layers = [spans, mutex?.service, mutex?.entries].filter(Boolean);
  const grounds = { [PARTITION]: 3, [COMMAND]: 2, [INSIDE]: 1 };
  const kinds = HOST_KINDS.map((kind, at) => ({ ...kind, isGround: grounds[at], least: grounds[at] ? 1 : 3 }));
  return lanes(mutex ? "Critical sections and faults" : "Hosts", hosts, kinds, layers, (lane) => lane);
}

function leases({ hosts, ledger }) {
  const places = new Map(ledger.lanes.map(([lane], at) => [lane, at]));
  const names = ledger.lanes.map(([, host, item]) => `${hosts[host]} · ${item}`);
  return lanes("Leases", names, LEASE_KINDS, [ledger.leases], (lane) => places.get(lane));
}

/** Draws a scale from 0, and returns where a value lies on it. */
function scale({ pen, left, width }, most) {
  const y = (value) => HEIGHT - 6 - (value / Math.max(1, most)) * (HEIGHT - 14);
  for (const tick of ticks(0, Math.max(1, most), 3).values.filter(Number.isInteger)) {
    write(pen, short(tick), left - 8, y(tick), "right");
    Object.assign(pen, { fillStyle: hue("rule") }).fillRect(left, y(tick), width, 1);
  }
  return y;
}

function phases({ mutex: { phases } }) {
  const means = phases.hops.map((hops, row) => hops / phases.count[row]);
  const draw = (plot) => {
    const { pen, from, to, x } = plot;
    const [first, last] = [upTo(phases.t, from), Math.min(means.length - 1, upTo(phases.t, to))];
    const y = scale(plot, extent(means.slice(first, last + 1))[1]);
    pen.beginPath();
    for (let row = first; row <= last; row++) {
      pen.lineTo(x(Math.max(from, phases.t[row - 1] ?? 0)), y(means[row]));
      pen.lineTo(x(Math.min(to, phases.t[row])), y(means[row]));
    }
    Object.assign(pen, { strokeStyle: hue("blue"), lineJoin: "round" }).stroke();
  };
  return { title: "Hops per phase", kinds: [], height: HEIGHT, draw };
}

function commits({ end, ledger: { outcomes } }) {
  const bin = end / outcomes[0].length;
  const draw = (plot) => {
    const { pen, width, from, to, x } = plot;
    const group = 2 ** Math.max(0, Math.ceil(Math.log2(((to - from) / bin / width) * 7)));
    const bars = [];
    for (let at = Math.floor(from / bin / group) * group; at * bin < to; at += group) {
      bars.push({ at, counts: outcomes.map((counts) => sum(counts.slice(at, at + group))) });
    }
    const y = scale(plot, extent(bars.map(({ counts }) => sum(counts)))[1]);
    const hues = OUTCOMES.map((outcome) => hue(outcome.hue));
    for (const { at, counts } of bars) {
      const [start, stop] = [x(Math.max(from, at * bin)), x(Math.min(to, (at + group) * bin))];
      counts.forEach((count, outcome) => {
        const below = sum(counts.slice(0, outcome));
        pen.fillStyle = hues[outcome];
        pen.fillRect(start, y(below), Math.max(1, stop - start - 1), y(below + count) - y(below));
      });
    }
    return `in each ${seconds(group * bin, (group * bin) / 10)}`;
  };
  const kinds = OUTCOMES.map(({ name, hue }, at) => ({ name: `${name}: ${sum(outcomes[at])}`, hue }));
  return { title: "Transactions", kinds: kinds.filter((_, at) => outcomes[at].some(Boolean)), height: HEIGHT, draw };
}

/** Those that the run has something for. */
export function charts(run) {
  const { mutex, ledger, spans } = run;
  const wanted = [
    [hosts, mutex || spans.t.length > 0],
    [phases, mutex?.phases.t.length > 0],
    [leases, ledger?.lanes.length > 0],
    [commits, ledger],
  ];
  return wanted.filter(([, isWanted]) => isWanted).map(([chart]) => chart(run));
}
