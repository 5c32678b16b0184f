#!/usr/bin/env bash
# Makes FOLDER/libllguidance.so, for `gramask-bench --llguidance`, from the llguidance of a virtual
# environment, or else from its current release on PyPI.
# The wheel's module exports the C interface, which never calls Python. So all it lacks is definitions of
# Python's symbols, and empty ones will do.
set -euo pipefail
folder=${1:?usage: bench/llguidance-library.sh FOLDER [VIRTUAL_ENVIRONMENT]}
venv=${2:-$(mktemp -d)}
if (($# == 1)); then
    trap 'rm -rf "$venv"' EXIT
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check llguidance
fi

packages=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
install -D "$packages/llguidance/_lib.abi3.so" "$folder/llguidance-module.so"
install -m 644 "$packages"/llguidance-*.dist-info/licenses/LICENSE "$folder/llguidance.LICENSE"
nm --dynamic --undefined-only "$folder/llguidance-module.so" | awk '$2 ~ /^_?Py/ { print "char " $2 ";" }' |
    cc -shared -fPIC -x c - -o "$folder/libllguidance.so" \
        -L "$folder" -Wl,--no-as-needed -l:llguidance-module.so "-Wl,-rpath,\$ORIGIN"
