#!/usr/bin/env bash
# Links cuobjdump and nvdisasm into a folder: the toolkit's, or where it lacks them, NVIDIA's own from PyPI.
# Usage: find-tools.sh TOOLKIT_BIN FOLDER
set -euo pipefail

mkdir -p "$2"
PATH=$1:$PATH
if ! command -v cuobjdump >/dev/null || ! command -v nvdisasm >/dev/null; then
    python3 -m venv "$2/venv"
    "$2/venv/bin/pip" install --quiet --disable-pip-version-check nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm
    PATH=$(echo "$2"/venv/lib/python*/site-packages/nvidia/cu*/bin):$PATH
fi
ln -sf "$(command -v cuobjdump)" "$(command -v nvdisasm)" "$2"
