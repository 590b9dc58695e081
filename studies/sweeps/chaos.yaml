title: Every kind of compact under every fault
scenario: ../chaos.yaml
seeds: 10000
plot: [compacts.commits, compacts.violations, compacts.lost_commits, pass]
