# Every kind of compact under every fault: loss, duplicates, reordering, drifting clocks, hand-offs, a slow disk, and
# crashes of any tier. For the last 20 s all hosts are in reach of a station, so that everything can be settled.
duration: 80s
hosts: [server, east, west, a, b, c, d]
radio: { range: 100m, delay: 15ms, jitter: 10ms, loss: 3% }
mobility:
  paths:
    west: [{ x: 0, y: 0 }]
    east: [{ x: 250, y: 0 }]
    a: [{ at: 3s, x: 0, y: 0 }, { at: 15s, x: 250, y: 0 }, { at: 30s, x: 0, y: 0 }, { at: 45s, x: 250, y: 0 }]
    b: [{ at: 5s, x: 250, y: 0 }, { at: 20s, x: 0, y: 0 }, { at: 35s, x: 0, y: 200 }, { at: 50s, x: 250, y: 0 }]
    c: [{ at: 10s, x: 0, y: 0 }, { at: 25s, x: 450, y: 0 }, { at: 55s, x: 0, y: 0 }]
    d: [{ at: 20s, x: 250, y: 0 }, { at: 26s, x: 0, y: 0 }, { at: 32s, x: 250, y: 0 }]
sim: { duplicate: 5%, reorder: 5%, late: 5s, drift: 2%, fsync: 20ms }
events:
  - at: 1s
    storm: { until: 60s, every: 600ms, lasting: 1500ms, of: [crash, crash, pause, partition, down, one_way] }
compacts:
  server: server
  stations: [east, west]
  drift: 2%
  items:
    price: { kind: lease, value: 0, term: 2s }
    route: { kind: lease, value: 0, term: 5s, extension: 0s }
    tariff: { kind: callback, value: 0 }
    permit: { kind: checkout, value: 0 }
    stock: { kind: escrow, value: 300, share: 20 }
    bills: { kind: records }
  script:
    - { host: [a, b], hoard: stock }
    - { host: [b, c], hoard: price read }
    - { host: d, hoard: route write }
    - { host: all, every: 500ms, until: 58s, tx: [add stock -1..-5, append bills 1..1000000] }
    - { host: all, every: 2s, until: 58s, tx: add stock 1..9 }
    - { host: all, every: 400ms, until: 58s, tx: read price }
    - { host: all, every: 3s, until: 58s, tx: add price 1..1000 }
    - { host: all, every: 5s, until: 58s, tx: [add route 1..1000, read price, add stock -5..5], wait: 3s }
    - { host: all, every: 3s, until: 58s, tx: [read route, read tariff, append bills 1..1000000] }
    - { host: all, every: 10s, until: 58s, tx: [add tariff 1..1000, read price] }
    - { host: all, every: 8s, until: 58s, tx: [add permit 1..1000, add stock -1] }
    - { host: all, every: 5s, until: 58s, return: permit }
    - { host: [c, d], every: 15s, until: 58s, return: stock }
    - { host: [a, d], every: 15s, until: 58s, return: price }
    - { host: a, every: 15s, until: 55s, radio: off }
    - { host: a, every: 2s, until: 60s, radio: on }
    - { host: a, at: 60s, radio: on }
