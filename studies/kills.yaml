# Real SIGKILLs of every tier, under a scripted load and real clients.
duration: 40s
hosts: [server, east, west, a, b, c]
radio: { delay: 1ms }
links: [[a, east], [b, east], [b, west], [c, west]]
node: { beacon: 20ms, expiry: 200ms }
events:
  - { at: 1s, storm: { until: 31s, every: 110ms, lasting: 100ms, of: crash } }
compacts:
  server: server
  stations: [east, west]
  items:
    price: { kind: lease, value: 0, term: 300ms }
    tariff: { kind: callback, value: 0 }
    stock: { kind: escrow, value: 5000, share: 50 }
    bills: { kind: records }
  script:
    - { host: all, every: 20ms, until: 31s, tx: [add stock -1..-3, append bills 1..1000000] }
    - { host: all, every: 200ms, until: 31s, tx: [add price 1..9, add stock 1] }
    - { host: all, every: 200ms, until: 31s, tx: [read price, add tariff 1..9] }
commands:
  - host: [a, b, c]
    spared: true
    run: for sale in $(seq 100); do caravan-node tx "append bills from $CARAVAN_HOST" && sleep 0.15 || exit; done
