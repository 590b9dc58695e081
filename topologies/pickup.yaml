# Two trucks write fresh measurements under P1 to P4, three to one, and each is offline half the time.
# Try `caravan sim` with `--set compacts.policy=` ask, static and on_demand.
duration: 500s
hosts: [ladrone, depot, truck1, truck2]
radio: { delay: 2ms }
links: [[depot, truck1], [depot, truck2]]

compacts:
  server: ladrone
  stations: depot
  items:
    mu1: { kind: variable, host: truck1, value: 1.05 }
    v1: { kind: variable, host: truck1, value: 0.66 }
    mu2: { kind: variable, host: truck2, value: 1.05 }
    v2: { kind: variable, host: truck2, value: 0.66 }
  constants: { Q1: 600, Q2: 700, R1: Q1/(Q1 + Q2), R2: 1 - R1, M0: 0.95, M1: 1.15, K: 0.8 }
  constraints:
    P1: R1*mu1 + R2*mu2 >= M0
    P2: R1*mu1 + R2*mu2 <= M1
    P3: R1*v1 + R2*v2 + R1*R2*(mu1 - mu2)^2 >= 0
    P4: R1*v1 + R2*v2 + R1*R2*(mu1 - mu2)^2 <= K*(R1*mu1 + R2*mu2)^2
    V1: v1 >= 0
    V2: v2 >= 0
  script:
    - { host: all, offline: 50%, lasting: 10s }
    - host: truck1
      every: 333ms
      walk: { mu1: { mean: 1.05, step: 0.01, pull: 0.01 }, v1: { mean: 0.66, step: 0.015, pull: 0.01 } }
    - host: truck2
      every: 1s
      walk: { mu2: { mean: 1.05, step: 0.01, pull: 0.01 }, v2: { mean: 0.66, step: 0.015, pull: 0.01 } }
