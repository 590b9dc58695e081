# Section 5.1 of PRO-MOTION: truck k goes through C0 to C4 on its copy of the manifest. Later it writes while out of
# touch, once in time and once too late. `grep '"compact"' events.jsonl` shows each change of status.
duration: 16s
hosts: [ladrone, depot, k, j]
radio: { delay: 5ms }
links: [[depot, k], [depot, j]]

compacts:
  server: ladrone
  stations: depot
  items:
    qty: { kind: lease, value: 600, term: 3s }
  script:
    # C0, no copy. C1: a read lease.
    - { host: k, at: 1s, tx: read qty }
    # C2: a write lease. The commit is tentative until the server confirms it.
    - { host: k, at: 1.5s, tx: set qty 650 }
    # C3: a reader downgrades k, and gets its last value.
    - { host: j, at: 2.2s, tx: read qty }
    # C4: a writer makes k surrender.
    - { host: j, at: 3s, tx: add qty 50 }

    # k's lease expires while its radio is off, but nobody else wants the item: its late value is confirmed.
    - { host: k, at: 4s, tx: request qty write }
    - { host: k, at: 5s, radio: off }
    - { host: k, at: 5.5s, tx: set qty 720 }
    - { host: k, at: 8s, radio: on }

    # This time j reads meanwhile, so k is told to redo.
    - { host: k, at: 9s, tx: request qty write }
    - { host: k, at: 10s, radio: off }
    - { host: k, at: 10.5s, tx: set qty 999 }
    - { host: j, at: 11s, tx: read qty }
    - { host: k, at: 14s, radio: on }
