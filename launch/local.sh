#!/usr/bin/env bash
# Usage: launch/local.sh HOSTS TRAINING_ARGUMENTS...
# Trains as several processes on this machine. When one fails, the others are stopped.
# With GPUS=1, process N gets GPU N; otherwise all use the CPU.
set -euo pipefail
hosts=${1:?give the number of processes}
shift

trap 'jobs -p | xargs -r kill -KILL 2> /dev/null' EXIT
for ((host = 0; host < hosts; host++)); do
  (
    if [[ -n ${GPUS:-} ]]; then export JAX_LOCAL_DEVICE_IDS=$host; else export JAX_PLATFORMS=cpu; fi
    if ((host)); then exec > /dev/null; fi
    exec "${PYTHON:-python}" -m mgc_jax.train \
      --coordinator="127.0.0.1:${PORT:-12355}" --hosts="$hosts" --host="$host" "$@"
  ) &
done
for ((host = 0; host < hosts; host++)); do
  wait -n
done
