title: Regions that are not convex, with trading, under every fault
scenario: ../localized.yaml
seeds: 10000
plot: [compacts.commits, compacts.violations, compacts.lost_commits, pass]
