# Four vans sell from one stock while they drive between two stations, mostly out of reach of both. Each sells from its
# own share, so every sale is final at once, and the stock is never oversold.
duration: 24s
hosts: [warehouse, north, south, van1, van2, van3, van4]
radio: { range: 100m, delay: 3ms, jitter: 1ms, loss: 1% }

mobility:
  paths:
    north: [{ x: 0, y: 0 }]
    south: [{ x: 600, y: 0 }]
    van1: [{ at: 1s, x: 0, y: 10 }, { at: 9s, x: 600, y: 10 }, { at: 18s, x: 0, y: 10 }]
    van2: [{ at: 2s, x: 600, y: 20 }, { at: 16s, x: 0, y: 20 }]
    van3: [{ at: 1s, x: 0, y: 30 }, { at: 7s, x: 600, y: 30 }, { at: 13s, x: 0, y: 30 }, { at: 19s, x: 600, y: 30 }]
    van4: [{ at: 3s, x: 600, y: 40 }, { at: 10s, x: 300, y: 40 }, { at: 17s, x: 600, y: 40 }]

compacts:
  server: warehouse
  stations: [north, south]
  items:
    stock: { kind: escrow, value: 1000, share: 150 }
    bills: { kind: records }
  script:
    - { host: all, hoard: stock }
    - { host: all, at: 1s, every: 200ms, until: 20s, tx: [add stock -1..-5, append bills sale] }
    - { host: all, at: 1s, every: 2s, until: 20s, tx: [add stock 1..5, append bills return] }

commands:
  - { host: van1, at: 5s, run: "caravan-node tx 'add stock -2' 'append bills from the shell' && caravan-node inquire" }
