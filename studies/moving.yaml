# Fifty hosts by random waypoint, with about nine neighbours each and 2 to 10 ms a hop.
duration: 10min
hosts: 50
radio: { range: 250m, delay: 6ms, jitter: 4ms }
mobility:
  random_waypoint: { area: [1170m, 1170m], speed: 1.5 }
  connected: true
ssme: { hold: 1ms }
