title: Trading on the token while ssME is corrupted
scenario: ../../topologies/field-team.yaml
seeds: 1000
set:
  events: [{ at: 6s, corrupt: all }]
plot: [compacts.commits, compacts.violations, compacts.lost_commits, pass]
