#!/usr/bin/env bash
# run.sh CORPUS OUTPUT.json [OPTION]...: installs vLLM as its tests do, and runs measure.py there.
set -euo pipefail
root=$(realpath "$(dirname "$(realpath "$0")")/../..")
"$root/tests/engines/install.sh" vllm
export PYTHONPATH=$root/tests/engines PYTHONDONTWRITEBYTECODE='' CUDA_VISIBLE_DEVICES=''
export DO_NOT_TRACK=1 HF_HUB_DISABLE_TELEMETRY=1 VLLM_NO_USAGE_STATS=1
exec "$root/build/engines/vllm/bin/python" "$root/bench/engines/measure.py" "$@"
