# These runs are meant to fail.
title: How often the checks catch a flaw in boxes
scenario: ../localized.yaml
seeds: 100
vary:
  compacts.flaw: [corners_only, both_enlarge]
plot: pass
