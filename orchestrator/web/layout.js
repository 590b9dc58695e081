// Positions for hosts that have none, such that distances on the page are like distances in hops.
//
// It is stress layout by stochastic gradient descent, with each host measured against its neighbours and some pivots.

const TERMS = 60_000;
const PASSES = 30;

function hopsFrom(start, neighbours) {
  const [hops, queue] = [new Int32Array(neighbours.length).fill(-1), [start]];
  hops[start] = 0;
  for (const host of queue) {
    for (const next of neighbours[host]) {
      if (hops[next] >= 0) continue;
      hops[next] = hops[host] + 1;
      queue.push(next);
    }
  }
  const apart = Math.max(hops[queue.at(-1)] + 1, Math.sqrt(neighbours.length) / 2);
  return Array.from(hops, (count) => (count < 0 ? apart : count));
}

/** The same page always has the same layout. */
function generator() {
  let state = 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** Turns the points so that their long way is across. */
function levelled(points) {
  const mean = (of) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [x0, y0] = [mean(([x]) => x), mean(([, y]) => y)];
  const [xy, gap] = [mean(([x, y]) => (x - x0) * (y - y0)), mean(([x, y]) => (x - x0) ** 2 - (y - y0) ** 2)];
  const [cos, sin] = [Math.cos, Math.sin].map((of) => of(Math.atan2(2 * xy, gap) / 2));
  return points.map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
}

/** For the graph of every link that was ever up. */
export function layout(count, links) {
  const [neighbours, random] = [Array.from({ length: count }, () => new Set()), generator()];
  links.a.forEach((a, row) => {
    neighbours[a]?.add(links.b[row]);
    neighbours[links.b[row]]?.add(a);
  });
  const each = Math.min(count, Math.max(8, Math.floor(TERMS / count)));
  const terms = neighbours.flatMap((others, host) => [...others].slice(0, each).map((other) => [host, other, 1]));
  for (let at = 0; at < each; at++) {
    const pivot = Math.floor((at * count) / each);
    for (const [host, hops] of hopsFrom(pivot, neighbours).entries()) if (hops > 1) terms.push([pivot, host, hops]);
  }
  const shuffled = terms.map((term) => [random(), term]).sort(([one], [other]) => one - other);
  const points = neighbours.map(() => [random(), random()]);
  const boldest = terms.reduce((most, [, , hops]) => Math.max(most, hops), 1) ** 2;
  for (let pass = 0; pass < PASSES; pass++) {
    const rate = boldest * (0.05 / boldest) ** (pass / (PASSES - 1));
    for (const [, [a, b, hops]] of shuffled) {
      const [one, other] = [points[a], points[b]];
      const [x, y] = [one[0] - other[0], one[1] - other[1]];
      const distance = Math.sqrt(x * x + y * y) || 1e-9;
      const pull = (Math.min(1, rate / hops ** 2) * (distance - hops)) / distance / 2;
      one[0] -= x * pull;
      one[1] -= y * pull;
      other[0] += x * pull;
      other[1] += y * pull;
    }
  }
  return levelled(points);
}
