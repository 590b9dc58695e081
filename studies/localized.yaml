# Every kind of rule under every fault. The regions are not convex, ssME is corrupted again and again, and the team is
# often split, with some members at a station and the rest trading. For the last 20 s all are in reach of the server.
duration: 60s
hosts: [server, east, west, a, b, c, d]
radio: { range: 100m, delay: 15ms, jitter: 10ms, loss: 3% }
mobility:
  paths:
    west: [{ x: 0, y: 0 }]
    east: [{ x: 400, y: 0 }]
    a: [{ at: 4s, x: 60, y: 0 }, { at: 10s, x: 130, y: 0 }, { at: 22s, x: 130, y: 0 }, { at: 26s, x: 40, y: 0 }]
    b: [{ at: 2s, x: 70, y: 0 }, { at: 6s, x: 150, y: 0 }, { at: 32s, x: 150, y: 0 }, { at: 38s, x: 50, y: 0 }]
    c: [{ at: 2s, x: 80, y: 0 }, { at: 8s, x: 220, y: 0 }, { at: 30s, x: 220, y: 0 }, { at: 38s, x: 60, y: 0 }]
    d: [{ at: 2s, x: 90, y: 0 }, { at: 14s, x: 310, y: 0 }, { at: 20s, x: 310, y: 0 }, { at: 38s, x: 70, y: 0 }]
sim: { duplicate: 5%, reorder: 5%, late: 3s, drift: 2%, fsync: 10ms }
events:
  - at: 1s
    storm: { until: 40s, every: 1s, lasting: 1s, of: [crash, crash, pause, corrupt, partition, down, one_way] }
ssme: { members: [a, b, c, d], hold: 10ms }
compacts:
  server: server
  stations: [east, west]
  drift: 2%
  items:
    note: { kind: lease, value: 0, term: 2s }
    stock: { kind: escrow, value: 60 }
    x: { kind: variable, host: a, value: 1.2, swing: 0.5 }
    y: { kind: variable, host: b, value: 0.5, swing: 0.5 }
    s: { kind: variable, host: c, value: 0.1 }
    t: { kind: variable, host: d, value: 0.1 }
    u: { kind: variable, host: d, value: 0.5 }
    k: { kind: variable, host: a, value: 0 }
    l: { kind: variable, host: c, value: 0 }
    m: { kind: variable, host: d, value: 5 }
  constraints:
    ring: 1 <= x^2 + y^2 <= 6
    folium: s^3 + t^3 - 3*s*t + u >= 0
    own: t*u < 2
    order: k + l < m
    total: k + 2*l + m/3 <= 12
  script:
    - { host: a, every: 500ms, until: 40s, tx: set x -1.50..1.50 }
    - { host: b, every: 500ms, until: 40s, tx: set y -1.50..1.50 }
    - { host: c, every: 1s, until: 40s, tx: set s 0.00..1.50 }
    - { host: d, every: 1s, until: 40s, tx: [set t 0.00..1.50, set u 0.00..2.00] }
    - { host: a, every: 500ms, until: 40s, tx: add k -1.0..1.2 }
    - { host: c, every: 500ms, until: 40s, tx: add l -1.0..1.2 }
    - { host: d, every: 500ms, until: 40s, tx: add m -1.0..1.2 }
    - { host: all, every: 400ms, zipf: 1, until: 40s, tx: add stock -1..-5 }
    - { host: [d, c], every: 400ms, until: 40s, tx: add stock 1..9 }
    # These are tentative, and some are redone.
    - { host: [a, d], every: 2s, until: 40s, tx: request note write }
    - { host: a, every: 1s, until: 40s, tx: [add note 1, set x -1.50..1.50, add k -2..2, add stock -3..3] }
    - { host: d, every: 1s, until: 40s, tx: [add note 1, set t 0.00..1.50, add m -2..2] }
    - { host: b, every: 10s, until: 40s, return: stock }
