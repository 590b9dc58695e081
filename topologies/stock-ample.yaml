# Fifty hosts sell from one stock, the k-th 1/k as often as the first, and each is offline nine tenths of the time.
# The expected net demand is four fifths of the stock. Try `caravan sim` with `--set compacts.policy=static`.
duration: 500s
hosts: 52
radio: { delay: 2ms }
links: [
  [h1, h2], [h1, h3], [h1, h4], [h1, h5], [h1, h6], [h1, h7], [h1, h8], [h1, h9], [h1, h10], [h1, h11],
  [h1, h12], [h1, h13], [h1, h14], [h1, h15], [h1, h16], [h1, h17], [h1, h18], [h1, h19], [h1, h20], [h1, h21],
  [h1, h22], [h1, h23], [h1, h24], [h1, h25], [h1, h26], [h1, h27], [h1, h28], [h1, h29], [h1, h30], [h1, h31],
  [h1, h32], [h1, h33], [h1, h34], [h1, h35], [h1, h36], [h1, h37], [h1, h38], [h1, h39], [h1, h40], [h1, h41],
  [h1, h42], [h1, h43], [h1, h44], [h1, h45], [h1, h46], [h1, h47], [h1, h48], [h1, h49], [h1, h50], [h1, h51],
]

compacts:
  server: h0
  stations: h1
  items:
    stock: { kind: escrow, value: 150000 }
  script:
    - { host: all, offline: 90%, lasting: 10s }
    # Two transactions a second for the average host, of which a tenth are returns.
    - { host: all, every: 555.6ms, zipf: 1, tx: add stock -1..-5 }
    - { host: all, every: 5s, zipf: 1, tx: add stock 1..5 }
