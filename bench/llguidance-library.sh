#!/usr/bin/env bash
# Makes FOLDER/libllguidance.so, for `gramask-bench --llguidance`, from llguidance's current release on PyPI.
# The wheel's module exports the C interface, which never calls Python. So all it lacks is definitions of
# Python's symbols, and empty ones will do.
set -euo pipefail
folder=${1:?usage: bench/llguidance-library.sh FOLDER}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --disable-pip-version-check --target "$work" llguidance
install -D "$work/llguidance/_lib.abi3.so" "$folder/llguidance-module.so"
install -m 644 "$work"/llguidance-*.dist-info/licenses/LICENSE "$folder/llguidance.LICENSE"
nm --dynamic --undefined-only "$folder/llguidance-module.so" | awk '$2 ~ /^_?Py/ { print "char " $2 ";" }' |
    cc -shared -fPIC -x c - -o "$folder/libllguidance.so" \
        -L "$folder" -Wl,--no-as-needed -l:llguidance-module.so "-Wl,-rpath,\$ORIGIN"
