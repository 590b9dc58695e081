# The paper's shortcut from four dimensions to two. Each truck keeps its variance under L times its squared mean, by
# itself, so only the means need a box. The checker still verifies the original P4.
duration: 6s
hosts: [ladrone, depot, truck1, truck2]
links: [[depot, truck1], [depot, truck2]]

compacts:
  server: ladrone
  stations: depot
  items:
    mu1: { kind: variable, host: truck1, value: 1.05 }
    v1: { kind: variable, host: truck1, value: 0.66 }
    mu2: { kind: variable, host: truck2, value: 1.05 }
    v2: { kind: variable, host: truck2, value: 0.66 }
  constants: { R1: 6/13, R2: 7/13, K: 0.8, L: 0.75 }
  constraints:
    V1: 0 <= v1 <= L*mu1^2
    V2: 0 <= v2 <= L*mu2^2
    mean: 0.95 <= R1*mu1 + R2*mu2 <= 1.15
    spread: L*(R1*mu1^2 + R2*mu2^2) + R1*R2*(mu1 - mu2)^2 <= K*(R1*mu1 + R2*mu2)^2
  verify:
    P4: R1*v1 + R2*v2 + R1*R2*(mu1 - mu2)^2 <= K*(R1*mu1 + R2*mu2)^2
  script:
    - { host: truck1, every: 100ms, tx: [set mu1 0.80..1.30, set v1 0.50..1.00] }
    - { host: truck2, every: 100ms, tx: [set mu2 0.80..1.30, set v2 0.50..1.00] }
