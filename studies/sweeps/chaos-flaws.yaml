# These runs are meant to fail.
title: How often the checks catch a flaw in compacts
scenario: ../chaos.yaml
seeds: 100
vary:
  compacts.flaw: [free_on_send, ack_before_sync, lease_from_receipt]
plot: pass
