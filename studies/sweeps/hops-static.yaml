title: What a phase costs when nobody moves
scenario: ../static.yaml
vary:
  ssme.variant: [paper, tickets]
plot: [ssme.hops_per_phase, ssme.bytes_per_phase]
