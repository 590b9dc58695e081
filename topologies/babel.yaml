# Debian's babeld, unchanged, routes across a chain of hosts: apt install babeld.
#
#   west -- a -- b -- c -- east        b drives off, and the chain is cut at 4 s; spare takes its place at 6 s
#
# west pings east, four hops away, all the while. hosts/west/command-1.out in the run folder shows the gap and the
# recovery, and the last three commands require the cut, the new route and the recovery.
duration: 40s
until: commands_end
hosts: [west, a, b, c, east, spare]
ipv6: true        # Babel's own messages are IPv6
forwarding: true

radio: { range: 100m, delay: 2ms }

mobility:
  paths:
    west: [{ x: 0, y: 0 }]
    a: [{ x: 80, y: 0 }]
    b: [{ at: 2s, x: 160, y: 0 }, { at: 12s, x: 160, y: 300 }]
    c: [{ x: 240, y: 0 }]
    east: [{ x: 320, y: 0 }]
    spare: [{ x: 160, y: -240 }, { at: 8s, x: 160, y: 0 }]

commands:
  - host: all
    daemon: true
    run: exec babeld -w -h 0.25 -S "$CARAVAN_HOST_DIR/babel-state" radio0
    ready: test $CARAVAN_HOST != west || ping -c 1 -W 0.2 {east}
  - { host: west, daemon: true, run: "exec ping -D -O -i 0.2 {east}" }
  - { host: west, at: 4.5s, run: "! ping -c 1 -W 1 {east}" }
  - { host: a, at: 6s, run: "until ping -c 1 -W 0.2 {east}; do sleep 0.1; done; ip route get {east} | grep 'via {spare} '" }
  - { host: west, at: 6s, run: "until ping -c 5 -i 0.2 -W 1 {east} | grep ' 0% packet loss'; do sleep 0.1; done" }
