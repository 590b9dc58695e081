# Both papers together. Six medics work in a line, with no station in reach until the last five seconds. They share a
# stock of doses and a limit on what they carry, and trade both among themselves on ssME's token. The server catches up
# at the end. Compare `--set compacts.peers=false`.
duration: 20s
hosts: [base, camp, m1, m2, m3, m4, m5, m6]
radio: { range: 100m, delay: 3ms, loss: 1% }
mobility:
  paths:
    camp: [{ x: 0, y: 0 }]
    m1: [{ at: 13s, x: 300, y: 0 }, { at: 15s, x: 10, y: 0 }]
    m2: [{ at: 13s, x: 380, y: 0 }, { at: 15s, x: 20, y: 0 }]
    m3: [{ at: 13s, x: 460, y: 0 }, { at: 15s, x: 30, y: 0 }]
    m4: [{ at: 13s, x: 540, y: 0 }, { at: 15s, x: 40, y: 0 }]
    m5: [{ at: 13s, x: 620, y: 0 }, { at: 15s, x: 50, y: 0 }]
    m6: [{ at: 13s, x: 700, y: 0 }, { at: 15s, x: 60, y: 0 }]
ssme: { members: [m1, m2, m3, m4, m5, m6], hold: 2ms }

compacts:
  server: base
  stations: camp
  items:
    doses: { kind: escrow, value: 720 }
    w1: { kind: variable, host: m1, value: 0 }
    w3: { kind: variable, host: m3, value: 0 }
    w6: { kind: variable, host: m6, value: 0 }
  constraints:
    carried: w1 + w3 + 1.5*w6 <= 90
  script:
    - { host: all, at: 1s, every: 200ms, zipf: 2, until: 13s, tx: add doses -1..-3 }
    - { host: m6, at: 1s, every: 300ms, until: 13s, tx: add w6 0.5..1.5 }
    - { host: m1, at: 1s, every: 1s, until: 13s, tx: add w1 0.5..1.5 }
    - { host: m3, at: 1s, every: 1s, until: 13s, tx: add w3 0.5..1.5 }
