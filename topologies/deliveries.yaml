# Compacts on a GPS log, forty times as fast as it was driven. The server and two stations are added to its three vans.
# The log is made up.
hosts: [office, north, south]
radio: { range: 300m, delay: 3ms, steps: [{ beyond: 200m, loss: 5% }] }
mobility:
  trace: { file: deliveries.csv, format: csv, speedup: 40 }
  paths:
    north: [{ lat: 48.2200, lon: 16.3700 }]
    south: [{ lat: 48.2020, lon: 16.3700 }]

compacts:
  server: office
  stations: [north, south]
  items:
    parcels: { kind: escrow, value: 150 }
    receipts: { kind: records }
  script:
    - { host: all, every: 300ms, zipf: 1, until: 13s, tx: [add parcels -1, append receipts delivered] }
