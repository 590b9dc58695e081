title: Recovery once every host is corrupted
scenario: ../converge.yaml
vary:
  ssme.variant: [paper, tickets]
plot: [ssme.stabilization.slowest.phases, ssme.stabilization.slowest.hops, ssme.stabilization.slowest.seconds]
