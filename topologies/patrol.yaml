# The picture in the README. Twelve hosts take turns in a critical section, and one of them crashes for a while. Two
# each own a variable, which together must stay in an ellipse, and are not always in range of the mast.
duration: 20s
hosts: [base, mast, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10]
radio: { range: 130m, delay: 2ms }
mobility:
  paths:
    base: [{ x: 230, y: 150 }]
    mast: [{ x: 270, y: 130 }]
  random_waypoint: { area: [520m, 260m], speed: [3, 8] }
  connected: true
events:
  - { at: 12s, crash: w9 }
  - { at: 13s, restart: w9 }
ssme: { hold: 30ms }

compacts:
  server: base
  stations: mast
  mobiles: [w1, w2]
  items:
    x: { kind: variable, host: w1, value: 1 }
    y: { kind: variable, host: w2, value: 1 }
  constraints:
    ellipse: x^2 - x*y + y^2 <= 16
  script:
    - { host: w1, every: 150ms, tx: add x -0.6..0.6 }
    - { host: w2, every: 150ms, tx: add y -0.6..0.6 }
