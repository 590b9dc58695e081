# PRO-MOTION's example. Two trucks pick up parts of one load, whose merged diameters must keep to P1 to P4. Each truck
# measures the mean and variance of its own part, and accepts or rejects it, often with no station in reach.
# `caravan localize` prints the bounds that they start with, and `grep '"tx"' events.jsonl` shows what happened.
duration: 20s
hosts: [ladrone, depot, truck1, truck2]
radio: { range: 100m, delay: 5ms }
mobility:
  paths:
    depot: [{ x: 0, y: 0 }]
    # Away from 2.5 to 5.5 s.
    truck1: [{ at: 2s, x: 0, y: 0 }, { at: 4s, x: 400, y: 0 }, { at: 6s, x: 0, y: 0 }]
    # The same, and again from 9.5 to 16.5 s.
    truck2: [{ at: 2s, x: 0, y: 0 }, { at: 4s, x: 0, y: 400 }, { at: 6s, x: 0, y: 0 },
             { at: 9s, x: 0, y: 0 }, { at: 13s, x: 0, y: 800 }, { at: 17s, x: 0, y: 0 }]

compacts:
  server: ladrone
  stations: depot
  items:
    # MANIFEST is leased to the trucks. A quantity has no swing, so it changes only with the server's leave.
    manifest: { kind: lease, value: "42311: 600 and 700", term: 5s }
    q1: { kind: variable, host: truck1, value: 600, swing: 0 }
    q2: { kind: variable, host: truck2, value: 700, swing: 0 }
    # PICKUP.
    mu1: { kind: variable, host: truck1, value: 1.05 }
    v1: { kind: variable, host: truck1, value: 0.66 }
    mu2: { kind: variable, host: truck2, value: 1.05 }
    v2: { kind: variable, host: truck2, value: 0.66 }
    # BILLING.
    billing: { kind: records }
  constants: { M0: 0.95, M1: 1.15, K: 0.8 }
  # Table 1, multiplied by q1 + q2 or its square. P3 alone would allow a negative variance.
  constraints:
    P1: q1*mu1 + q2*mu2 >= M0*(q1 + q2)
    P2: q1*mu1 + q2*mu2 <= M1*(q1 + q2)
    P3: (q1 + q2)*(q1*v1 + q2*v2) + q1*q2*(mu1 - mu2)^2 >= 0
    P4: (q1 + q2)*(q1*v1 + q2*v2) + q1*q2*(mu1 - mu2)^2 <= K*(q1*mu1 + q2*mu2)^2
    V1: v1 >= 0
    V2: v2 >= 0
  script:
    - { host: all, hoard: manifest read }
    # Offline, one load is accepted and billed, and one is rejected on the spot.
    - { host: truck1, at: 3.5s, tx: [read manifest, set mu1 1.08, set v1 0.66, append billing first load signed] }
    - { host: truck2, at: 4.5s, tx: [set mu2 1.02, set v2 0.95, append billing never signed] }
    # This one is outside truck 1's bounds, and is accepted once truck 2 has tightened its own.
    - { host: truck1, at: 7.5s, tx: [set mu1 0.88, set v1 0.5, append billing second load signed] }
    # Truck 2 is away. More of so thin a load would break P1 somewhere in truck 2's bounds, so it is refused.
    - { host: truck1, at: 11s, tx: set q1 900 }
    # Less of it is safe. It waits until truck 2's lease on the manifest is over, so that truck 2 cannot miss it.
    - { host: truck1, at: 12s, tx: [set q1 400, "set manifest 42311: 400 and 700"] }
    - { host: truck2, at: 18.5s, tx: [read manifest, set mu2 1.06, append billing third load signed] }
