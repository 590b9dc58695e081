title: What trading on the token gains
scenario: ../../topologies/field-team.yaml
seeds: 20
vary:
  compacts.peers: [false, true]
plot:
  - compacts.local_commits / compacts.attempts
  - compacts.commits / compacts.oracle_commits
  - compacts.messages / compacts.commits
