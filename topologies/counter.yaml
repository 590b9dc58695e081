# A lock for real programs: twenty moving hosts each add 1 to a shared file 25 times, and it must end at 500.
duration: 5min
until: commands_end
hosts: 20
radio: { range: 250m, delay: 1ms }
mobility:
  random_waypoint: { area: [700m, 700m], speed: [5, 15] }
  connected: true
ssme: { variant: tickets }
commands:
  - host: all
    run: |
      cd "$CARAVAN_HOST_DIR/.." && touch counter
      for _ in $(seq 25); do
        caravan-node lock -- sh -c 'read n <counter; sleep 0.01; echo $((n + 1)) >counter' || exit
      done
      echo >>finished
  - host: h0
    run: |
      cd "$CARAVAN_HOST_DIR/.." && touch finished
      until [ "$(wc -l <finished)" = 20 ]; do sleep 0.2; done
      cat counter && [ "$(cat counter)" = 500 ]
