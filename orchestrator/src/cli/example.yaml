# yaml-language-server: $schema=caravan.schema.json
#
# Four hosts stand in a line while a fifth walks past them. All five take turns in a critical section.
#
#   caravan run FILE      on real network namespaces, for 10 s
#   caravan sim FILE      the same on virtual time, at once
#   caravan sweep FILE --vary radio.loss=0%,5%,20% --vary ssme.routing=lrv,map

duration: 10s
seed: 0                                 # Decides random mobility, and everything in `sim`.
hosts: [a, b, c, d, walker]             # Or a count. Their addresses run from 10.77.0.1.

# Hosts are linked while they are in range. What is left out is ideal.
radio: { range: 100m, delay: 2ms, jitter: 500us, loss: 1%, rate: 20mbit }

mobility:
  paths:                                # In metres. A host goes straight from one waypoint to the next.
    a: [{ x: 0, y: 0 }]
    b: [{ x: 80, y: 0 }]
    c: [{ x: 160, y: 0 }]
    d: [{ x: 240, y: 0 }]
    walker: [{ at: 0s, x: -40, y: 50 }, { at: 10s, x: 280, y: 50 }]
  # Instead of paths, a model or a trace:
  # random_waypoint: { area: [250m, 250m], speed: [1, 5], pause: 2s }
  # trace: { file: city.tcl, format: ns2 }

# Faults. There are also down, up, partition, pause, corrupt and storm.
events:
  - { at: 4s, crash: c }
  - { at: 5s, restart: c }

# Token mutual exclusion. Each host stays inside for `hold` on every turn. Without this, only the commands run.
ssme: { variant: tickets, hold: 5ms }

# Any program, through sh, on a host. {b} stands for b's address. The run fails if one does.
# commands:
#   - { host: a, at: 1s, run: "ping -c 3 {b}" }
