#!/usr/bin/env bash
# Usage: sbatch [--nodes=N --partition=...] launch/slurm.sh TRAINING_ARGUMENTS...
# One task a GPU. Every node must see the workdir. A requeued job resumes.
#SBATCH --job-name=mgc-train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --requeue
set -euo pipefail

srun --kill-on-bad-exit=1 "${PYTHON:-python}" -m mgc_jax.train --distributed "$@"
