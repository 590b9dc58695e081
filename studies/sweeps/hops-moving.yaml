title: What a phase costs as hosts move
scenario: ../moving.yaml
vary:
  ssme.variant: [paper, tickets]
  mobility.random_waypoint.speed: [1.5, 15]
plot: [ssme.hops_per_phase, ssme.bytes_per_phase]
