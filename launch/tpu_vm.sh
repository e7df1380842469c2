#!/usr/bin/env bash
# Usage: launch/tpu_vm.sh NAME ZONE TRAINING_ARGUMENTS...
# Installs this checkout on every worker of a TPU VM, and trains there. A stock image will do: its
# Python is too old, so uv downloads the version in .python-version, or the one that PYTHON names.
# The workers need internet access, and must all mount the --workdir, for example from Filestore.
set -euo pipefail
name=${1:?give the name of the TPU VM}
all_workers=(--zone="${2:?give the zone of the TPU VM}" --worker=all)
shift 2
: "${1:?give the training arguments, such as --config=paralfqa --workdir=/shared/run}"
checkout=$(dirname "$0")/..
python_version=${PYTHON:-$(cat "$checkout/.python-version")}

wheel_directory=$(mktemp -d)
trap 'rm -r "$wheel_directory"' EXIT
# The wheel is pure Python, so an older local interpreter can build it.
python3 -m pip wheel --quiet --no-deps --ignore-requires-python --wheel-dir "$wheel_directory" \
  "$checkout"
wheel=$(basename "$wheel_directory"/*.whl)

gcloud compute tpus tpu-vm scp "$wheel_directory/$wheel" "$name:" "${all_workers[@]}"
gcloud compute tpus tpu-vm ssh "$name" "${all_workers[@]}" --command="
  set -e
  test -x mgc-uv/bin/uv || python3 -m pip install --quiet --upgrade --target mgc-uv uv
  mgc-uv/bin/uv venv --quiet --allow-existing --python $(printf '%q' "$python_version") mgc
  mgc-uv/bin/uv pip install --quiet --python mgc/bin/python --reinstall-package mgc-jax \
    './${wheel}[tpu]'
  mgc/bin/mgc train --distributed $(printf '%q ' "$@")"
