# The ssME paper's second open question, under its own variant.
title: How do the heuristics for the predefined path compare?
scenario: ../moving.yaml
set:
  duration: 5min
  ssme.variant: paper
vary:
  ssme.routing: [lrv, map]
  ssme.path: [fixed, paper, tour]
  mobility.random_waypoint.speed: [0.1, 1.5, 15, 50]
plot: [ssme.hops_per_phase, ssme.longest_wait_s, pass]
