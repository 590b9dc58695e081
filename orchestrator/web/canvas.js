// What every drawing needs.

export const hue = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** A cleared context that draws in CSS pixels, with the canvas's size in them. */
export function surface(canvas) {
  const [width, height, pen] = [canvas.clientWidth, canvas.clientHeight, canvas.getContext("2d")];
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  return { pen, width, height };
}

/** What is too wide loses its middle, since names often differ only at their ends. */
export function write(pen, text, x, y, textAlign, widest = Infinity) {
  const half = Math.floor((text.length * widest) / pen.measureText(text).width / 2);
  const fitted = 2 * half < text.length - 1 ? `${text.slice(0, half - 1)}…${text.slice(-half)}` : text;
  Object.assign(pen, { textAlign, fillStyle: hue("quiet") }).fillText(fitted, x, y, Math.min(widest, 1e6));
}

/** At most about `most` round numbers from low to high, and the step between them. */
export function ticks(low, high, most) {
  const least = (high - low) / Math.max(1, most);
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(least)))
    .find((step) => step >= least);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
  return { values, step };
}

/** The least and the greatest. Unlike Math.min, it takes any number of them. */
export function extent(numbers) {
  return numbers.reduce(([low, high], one) => [Math.min(low, one), Math.max(high, one)], [Infinity, -Infinity]);
}

export const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);

export const short = (number) => String(Number(number.toPrecision(8)));

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function legend(list, kinds) {
  list.replaceChildren(...kinds.map(({ name, hue }) => element("li", { style: `--hue: var(--${hue})` }, name)));
  return list;
}
