duration: 4s
until: duration
seed: 0
hosts:
- depot
- mast
- van
radio:
  range: 250m
  delay: 0s
  jitter: 0s
  loss: 0%
  rate: unlimited
links:
- between:
  - mast
  - van
events:
- at: 1.5s
  restart:
  - van
ssme:
  variant: tickets
  routing: map
  path: tour
  members:
  - mast
  - van
  hold: 100ms
  hold_limit: 10s
  rl_est: 8
  d: 700ms
  g: 5.0
  timeout: 408ms
  warmup: 430ms
  guard: true
compacts:
  server: depot
  stations:
  - mast
  items:
    bills:
      kind: records
    stock:
      kind: escrow
      value: '100'
      share: 50
  policy: proactive
  drift: 0.1%
  storage: 100MB
  retry: 200ms
  script:
  - host:
    - van
    at: 0s
    hoard: stock
  - host:
    - van
    at: 1s
    every: 400ms
    until: 3s
    tx:
    - add stock -3
    - append bills sale
node:
  beacon: 100ms
  expiry: 400ms
  ack: 50ms
commands:
- host:
  - van
  at: 0s
  run: sleep 2
  daemon: false
  may_fail: false
capture:
  record: off
  limit: 1GB
