#!/usr/bin/env bash
#SBATCH --job-name=caravan-sweep
#SBATCH --output=caravan-sweep-%j.log
#
# Each task of a job array does one shard of a sweep. Submitted with no array, it merges them. The arguments are those of
# `caravan sweep`, and must be the same both times. The sweep's folder, and `caravan` or $CARAVAN, must be on a file
# system that all the nodes share. For real runs add --exclusive, so that no other job disturbs them.
#
#   job=$(sbatch --parsable --array 1-16 --cpus-per-task 8 scripts/sweep.sbatch studies/sweeps/chaos.yaml)
#   sbatch --dependency "afterany:$job" scripts/sweep.sbatch studies/sweeps/chaos.yaml
set -euo pipefail

if [[ -v SLURM_ARRAY_TASK_ID ]]; then
  first=${SLURM_ARRAY_TASK_MIN:?} last=${SLURM_ARRAY_TASK_MAX:?}
  shard=$((SLURM_ARRAY_TASK_ID - first + 1))/$((last - first + 1))
  exec "${CARAVAN:-caravan}" sweep "$@" --shard "$shard" --jobs "$SLURM_CPUS_ON_NODE"
fi
exec "${CARAVAN:-caravan}" sweep "$@" --merge
