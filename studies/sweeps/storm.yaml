title: Overlaps under faults that the paper does not allow for
scenario: ../storm.yaml
seeds: 32
vary:
  ssme.variant: [paper, tickets]
plot: [ssme.overlaps, ssme.entries, ssme.stabilization.faults]
