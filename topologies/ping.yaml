# Any program can run on the hosts. Here a walker pings a station, leaves its range for two seconds, and comes back:
# hosts/walker/command-0.out in the run folder shows the gap.
duration: 10s
hosts: [station, walker]

radio: { range: 50m, delay: 10ms, jitter: 2ms }

mobility:
  paths:
    station: [{ x: 0, y: 0 }]
    walker: [{ at: 0s, x: 44, y: 0 }, { at: 4s, x: 52, y: 0 }, { at: 8s, x: 44, y: 0 }]

commands:
  - { host: walker, run: "ping -c 30 -i 0.25 {station}" }
