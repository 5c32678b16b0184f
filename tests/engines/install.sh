#!/usr/bin/env bash
# install.sh ENGINE: makes build/engines/ENGINE, a virtual environment with the pinned engine and this Gramask.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")"
engines=$(realpath -m ../../build/engines)

if [[ ! -x $engines/uv/bin/uv ]]; then
    python3 -m venv "$engines/uv"
    "$engines/uv/bin/pip" install --quiet --disable-pip-version-check uv
fi
"$engines/uv/bin/uv" venv --quiet --allow-existing --python python3 "$engines/$1"
excludes=()
[[ ! -f $1.excludes ]] || excludes=(--excludes "$1.excludes")
# The engines run on the CPU here, so the CUDA kernels would only slow the build.
CMAKE_ARGS="${CMAKE_ARGS:-} -DGRAMASK_CUDA=OFF" "$engines/uv/bin/uv" pip install --quiet \
    --python "$engines/$1/bin/python" --reinstall-package gramask "${excludes[@]}" -r "$1.txt" ../..
