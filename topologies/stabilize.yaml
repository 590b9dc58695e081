# Self-stabilization on real nodes: every variable of every host is overwritten, and garbage tokens are let loose. Later
# a host crashes and restarts. The verdict says how long each took to recover from.
duration: 15s
hosts: 10
radio: { range: 250m, delay: 2ms }
mobility:
  random_waypoint: { area: [600m, 600m], speed: [1, 5] }
  connected: true
events:
  - { at: 4s, corrupt: all }
  - { at: 8s, crash: h3 }
  - { at: 9s, restart: h3 }
ssme: { hold: 5ms }
