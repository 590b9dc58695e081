// A run's data, unpacked into things that can be asked about any moment. Times are in microseconds.

/** How many of the sorted times are at or before t. */
export function upTo(times, t) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= t) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Columns by name. The first arrives as steps, and becomes `t`. */
function table([steps, ...columns], ...names) {
  let sum = 0;
  const t = Float64Array.from(steps, (step) => {
    sum += step;
    return sum;
  });
  return { t, ...Object.fromEntries(names.map((name, at) => [name, columns[at]])) };
}

/** A table whose rows last from `t` until `end`. */
class Spans {
  constructor(columns) {
    Object.assign(this, columns);
    this.end ??= this.t.map((t, row) => t + this.lasts[row]);
    let latest = -Infinity;
    this.latest = Float64Array.from(this.end, (end) => {
      latest = Math.max(latest, end);
      return latest;
    });
  }

  /** The rows that touch the time from `from` to `to`. */
  within(from, to) {
    const rows = [];
    for (let row = upTo(this.latest, from - 1), last = upTo(this.t, to); row < last; row++) {
      if (this.end[row] >= from) rows.push(row);
    }
    return rows;
  }

  at(t) {
    return this.within(t, t).filter((row) => t < this.end[row]);
  }
}

const lanes = (columns) => new Spans(table(columns, "lasts", "lane", "kind", "count"));

/** Each change to a link lasts until the next. */
function links(changes, hosts) {
  const { t, a, b, ways } = changes;
  const [end, open] = [t.slice(), new Map()];
  t.forEach((time, row) => {
    const pair = a[row] * hosts + b[row];
    if (open.has(pair)) end[open.get(pair)] = time;
    if (ways[row] === 0) {
      open.delete(pair);
      end[row] = -Infinity;
    } else {
      open.set(pair, row);
      end[row] = Infinity;
    }
  });
  return new Spans({ ...changes, end });
}

/** The time on a clock that stood still for each of the stretches. */
const without = (stretches, t) => stretches.reduce((left, [from, to]) => left - Math.max(0, Math.min(t, to) - from), t);

class Places {
  constructor({ paths, waits, freezes }) {
    Object.assign(this, { waits, freezes });
    this.paths = paths.map((corners) => corners && { t: corners.map(([t]) => t), at: corners.map(([, at]) => at) });
  }

  /** In centimetres, for each host. One that is away has null, and one that never has a position has undefined. */
  at(runTime) {
    const t = without(this.freezes, without(this.waits, runTime));
    return this.paths.map((path) => {
      if (!path) return undefined;
      const last = Math.max(0, upTo(path.t, t) - 1);
      const [from, to] = [path.at[last], path.at[last + 1]];
      if (!from || !to) return from;
      const part = (t - path.t[last]) / (path.t[last + 1] - path.t[last]);
      return from.map((start, axis) => start + (to[axis] - start) * part);
    });
  }
}

function mutex({ hops, entries, service, phases }) {
  return {
    hops: table(hops, "from", "to"),
    entries: new Spans(table(entries, "lasts", "lane")),
    service: service && lanes(service),
    phases: table(phases, "hops", "count"),
  };
}

/** Gives each variable its `value`, `low` and `high` as steps in time, which count from its `first` value. */
function region({ variables, constraints, signals, values }) {
  const all = Array.from({ length: 3 * variables.length }, () => ({ t: [], values: [] }));
  const { t, signal } = table(signals, "signal");
  t.forEach((time, row) => {
    all[signal[row]].t.push(time);
    all[signal[row]].values.push(values[row]);
  });
  const named = ([name, first], at) => ({
    name,
    first,
    value: all[3 * at],
    low: all[3 * at + 1],
    high: all[3 * at + 2],
  });
  return { constraints, variables: variables.map(named) };
}

export async function load(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const { ledger, network } = data;
  return {
    end: Math.max(1, data.end),
    hosts: data.hosts,
    fixed: new Set(data.fixed),
    moments: data.moments,
    places: new Places(data.places),
    links: links(table(network.links, "a", "b", "ways"), data.hosts.length),
    spans: lanes(network.spans),
    mutex: data.mutex && mutex(data.mutex),
    ledger: ledger && { ...ledger, leases: lanes(ledger.leases) },
    region: ledger?.region && region(ledger.region),
  };
}
