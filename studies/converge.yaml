# Theorem 9's experiment: every host is corrupted, the network stands still until ssME has converged, and then moves.
duration: 1min
hosts: 50
radio: { range: 250m, delay: 6ms, jitter: 4ms }
mobility:
  random_waypoint: { area: [1170m, 1170m], speed: 1.5 }
  connected: true
events:
  - { at: 0s, mobility: freeze }
  - { at: 5s, corrupt: all }
  - { at: 5s, wait: converged }
  - { at: 5s, mobility: resume }
# g · d = 1 makes Max_tid, and so the paper's time to converge, far less than the default g would.
ssme: { hold: 1ms, d: 1s, g: 1 }
