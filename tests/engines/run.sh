#!/usr/bin/env bash
# run.sh ENGINE [PYTEST ARGUMENT]...: installs the engine, and runs the tests that are named after it.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")"
engine=$1
shift
./install.sh "$engine"
# A server keeps one core busy, so two run at once where the engine's list has the plugin for that.
if grep -qx pytest-xdist "$engine.txt"; then
    set -- --numprocesses=2 --dist=loadscope "$@"
fi
# With no bytecode kept, each of an engine's processes would compile its thousands of modules anew.
PYTHONDONTWRITEBYTECODE='' exec "../../build/engines/$engine/bin/pytest" -q --durations=5 "test_$engine"*.py "$@"
