// The moment that is shown, and the stretch of time that the charts cover.

const NARROWEST = 100;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** It fires `change` at most once a frame. */
export class Clock extends EventTarget {
  t = 0;
  from = 0;
  speed = 1;
  playing = false;
  #frame = null;
  #played = 0;

  constructor(end) {
    super();
    this.end = end;
    this.span = end;
  }

  /** The charts turn the page if t is off it. */
  seek(t) {
    this.t = clamp(t, 0, this.end);
    if (this.t < this.from || this.t > this.from + this.span) this.show(this.span, this.t, this.playing ? 0 : 0.5);
    this.changed();
  }

  /** Covers `span`, with the time `at` that `part` of the way across. */
  show(span, at, part) {
    this.span = clamp(span, Math.min(NARROWEST, this.end), this.end);
    this.from = clamp(at - part * this.span, 0, this.end - this.span);
    this.changed();
  }

  zoom(factor) {
    this.show(this.span / factor, this.t, 0.5);
  }

  play(playing) {
    if (playing && this.t === this.end) this.seek(0);
    this.playing = playing;
    this.#played = performance.now();
    this.changed();
  }

  changed() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      if (this.playing) {
        this.seek(this.t + (performance.now() - this.#played) * 1000 * this.speed);
        this.#played = performance.now();
        this.playing = this.t < this.end;
      }
      this.dispatchEvent(new Event("change"));
    });
  }
}

/** With enough places to tell apart times that are `step` apart. */
export function seconds(t, step = 1000) {
  return `${(t / 1e6).toFixed(clamp(Math.ceil(6 - Math.log10(step) - 1e-9), 0, 6))} s`;
}
