// What the numbers in a run's data stand for, and the hue of each.

export const HOST_KINDS = [
  { name: "critical section", hue: "green" },
  { name: "crashed", hue: "red" },
  { name: "paused", hue: "purple" },
  { name: "corrupted", hue: "orange" },
  { name: "command", hue: "sky" },
  { name: "radio off", hue: "quiet" },
  { name: "partition", hue: "rule" },
];
export const [INSIDE, CRASHED, PAUSED, CORRUPTED, COMMAND, RADIO_OFF, PARTITION] = HOST_KINDS.keys();

export const LEASE_KINDS = [
  { name: "read", hue: "sky" },
  { name: "write", hue: "blue" },
  { name: "stale", hue: "orange" },
];

export const OUTCOMES = [
  { name: "final, with no message", hue: "green" },
  { name: "final, after asking", hue: "blue" },
  { name: "confirmed later", hue: "sky" },
  { name: "still tentative", hue: "purple" },
  { name: "to be redone", hue: "orange" },
  { name: "refused", hue: "red" },
];
