# Twelve vehicles on a road take turns in a critical section. A scout overtakes the whole column, an escort falls back
# along it, and one truck pulls over and rejoins further back, so the token's route keeps changing.
duration: 20s
hosts: [lead, truck1, truck2, truck3, truck4, truck5, truck6, truck7, truck8, tail, scout, escort]

radio: { range: 100m, delay: 2ms, jitter: 500us, loss: 1%, rate: 20mbit }

mobility:
  paths:
    lead:   [{ at: 0s, x: 360, y: 0 }, { at: 20s, x: 660, y: 0 }]
    truck1: [{ at: 0s, x: 320, y: 0 }, { at: 20s, x: 620, y: 0 }]
    truck2: [{ at: 0s, x: 280, y: 0 }, { at: 20s, x: 580, y: 0 }]
    truck3:
      - { at: 0s, x: 240, y: 0 }
      - { at: 5s, x: 315, y: 6 }
      - { at: 12s, x: 315, y: 6 }
      - { at: 20s, x: 440, y: 0 }
    truck4: [{ at: 0s, x: 200, y: 0 }, { at: 20s, x: 500, y: 0 }]
    truck5: [{ at: 0s, x: 160, y: 0 }, { at: 20s, x: 460, y: 0 }]
    truck6: [{ at: 0s, x: 120, y: 0 }, { at: 20s, x: 420, y: 0 }]
    truck7: [{ at: 0s, x: 80, y: 0 }, { at: 20s, x: 380, y: 0 }]
    truck8: [{ at: 0s, x: 40, y: 0 }, { at: 20s, x: 340, y: 0 }]
    tail:   [{ at: 0s, x: 0, y: 0 }, { at: 20s, x: 300, y: 0 }]
    scout:  [{ at: 0s, x: -30, y: -4 }, { at: 20s, x: 700, y: -4 }]
    escort: [{ at: 0s, x: 390, y: 4 }, { at: 20s, x: 430, y: 4 }]

ssme: { variant: paper, hold: 5ms }
