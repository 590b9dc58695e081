title: Policies for a stock that is ample
scenario: ../../topologies/stock-ample.yaml
seeds: 20
vary:
  compacts.policy: [ask, static, on_demand, proactive]
plot:
  - compacts.local_commits / compacts.attempts
  - compacts.commits / compacts.oracle_commits
  - compacts.messages / compacts.commits
