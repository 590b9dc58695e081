# The ssME paper's first open question. Fifty hosts move by random waypoint, in a square whose side sets their density.
# Links are stretched where that keeps the hosts connected, so only movement can keep the token from a host.
title: At what speed and density does mobility stop being LRV-friendly?
scenario: ../moving.yaml
set:
  duration: 5min
  ssme.variant: paper
vary:
  neighbours:
    5: { mobility.random_waypoint.area: [1600m, 1600m] }
    9: { mobility.random_waypoint.area: [1170m, 1170m] }
    20: { mobility.random_waypoint.area: [750m, 750m] }
  mobility.random_waypoint.speed: [1.5, 15, 50, 100, 200, 400, 800]
plot: [ssme.lrv_friendly, ssme.rounds.mean, ssme.hops_per_phase, ssme.longest_wait_s, pass]
