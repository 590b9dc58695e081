# Fifty hosts that stand still, with about nine neighbours each and 2 to 10 ms a hop.
duration: 10min
hosts: 50
radio: { range: 250m, delay: 6ms, jitter: 4ms }
mobility:
  layout: { kind: random, area: [910m, 910m] }
  connected: true
ssme: { hold: 1ms }
