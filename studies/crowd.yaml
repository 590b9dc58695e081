# For timing `caravan plan`: 10,000 hosts with about nine neighbours each, for an hour.
duration: 1h
hosts: 10000
mobility:
  random_waypoint: { area: [17700m, 17700m], speed: [1, 20] }
