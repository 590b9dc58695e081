# A thousand walkers with about nine neighbours each, running ssME with tickets.
duration: 60s
hosts: 1000
mobility:
  connected: true
  random_waypoint: { area: [5600m, 5600m], speed: [0.5, 1.5], pause: 2s }
ssme:
