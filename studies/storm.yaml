# Everything at once but corruption: loss, duplicates, messages up to 100 s late, restarts, pauses and rewiring.
duration: 3h
hosts: 50
radio: { range: 250m, delay: 6ms, jitter: 4ms, loss: 2% }
mobility:
  random_waypoint: { area: [1170m, 1170m], speed: [1, 15] }
  connected: true
sim: { duplicate: 2%, reorder: 1%, late: 100s }
events:
  - at: 5s
    storm: { until: 179min, every: 1s, lasting: 300ms, of: [crash, pause, partition, down, one_way] }
# The paper's variant drops any token that is later than d, so d is as long as the delays.
ssme: { hold: 20ms, d: 100s }
