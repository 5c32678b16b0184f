#!/usr/bin/env bash
# Checks Gramask on this machine's first GPU, and then times it. docs/gpu-kit.md says what each step needs.
# Usage: [STEPS='STEP...'] [PYTHON=INTERPRETER] run.sh [RESULTS_FOLDER [OPTION FOR gramask-bench]...]
set -euo pipefail

all_steps='tests engine generation python benchmarks sanitizer'
read -ra steps <<<"${STEPS:-$all_steps}"
for step in "${steps[@]}"; do
    if [[ " $all_steps " != *" $step "* ]]; then
        echo "There is no step '$step'. The steps are: $all_steps" >&2
        exit 2
    fi
done

python=${PYTHON:-python3}
[[ $python == */* ]] && python=$(realpath --no-symlinks "$python")
results=$(realpath -m "${1:-results}")
bench_options=("${@:2}")
mkdir -p "$results"
contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT
tar -xzf "$(dirname "$0")/contents.tar.gz" -C "$contents"
cd "$contents"
libraries=$contents/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_LIBRARY_PATH=$contents/toolchain:$libraries GRAMASK_SHARED_DIR=$contents

tokenizer=()
[[ -f tokenizers/llama3.tiktoken ]] && tokenizer=(--tokenizer tokenizers/llama3.tiktoken)

step_tests() {
    bin/test_batch_gpu cuda
}

step_engine() {
    bin/compare-engines.sh bin/engine-cpu bin/engine-cuda 300
}

generate_on() {
    bin/gramask generate invoice.schema.json "${tokenizer[@]}" --count 256 --seed 1 --jsonl --device "$1" >"$1.jsonl"
}

step_generation() {
    generate_on cuda && generate_on cpu && cmp cuda.jsonl cpu.jsonl
}

step_python() {
    LD_LIBRARY_PATH=$libraries "$python" -m pytest -q -rfEs python/test_batch_torch.py
}

step_benchmarks() {
    bin/gramask-bench "${tokenizer[@]}" --llguidance lib/libllguidance.so --benchmark_filter=/gpu \
        --benchmark_min_time=0.05 --benchmark_out="$results/gpu.json" "${bench_options[@]}" corpus || return
    # It succeeds with nothing to do where there is no GPU.
    grep -q '"decode/gpu/' "$results/gpu.json"
}

# NVIDIA's licence does not let the kit carry it. It comes with the toolkit, and in a package on PyPI.
find_sanitizer() {
    local packages
    PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer && return
    packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
    compgen -G "$packages/nvidia/*/compute-sanitizer/compute-sanitizer" | tail -n 1 | grep . && return
    echo "There is no compute-sanitizer: put it on PATH, or pip install nvidia-cuda-sanitizer-api." >&2
    return 1
}

# The engine starts with the self-check, which runs every kernel on each kind of row.
step_sanitizer() {
    local sanitizer tool group
    sanitizer=$(find_sanitizer) || return
    for tool in memcheck racecheck synccheck; do
        "$sanitizer" --tool "$tool" --error-exitcode 1 --report-api-errors no bin/engine-cuda 16 || return
    done
    for group in engine_cases shapes faults; do
        "$sanitizer" --tool memcheck --error-exitcode 1 --report-api-errors no bin/test_batch_gpu cuda "$group" ||
            return
    done
}

status=0
fail() {
    tail -n 20 "$results/$1.log"
    echo "FAILED  $1$2; see $results/$1.log"
    status=1
}

for step in "${steps[@]}"; do
    if ! "step_$step" >"$results/$step.log" 2>&1; then
        fail "$step" ''
        # A wrong kernel's speed means nothing.
        [[ $step =~ ^(tests|engine|generation)$ ]] && break
    elif grep -qE '^(\[ +SKIPPED +\]|SKIPPED )' "$results/$step.log"; then
        fail "$step" ', which skipped a test'
    else
        [[ $step == benchmarks ]] && cat "$results/$step.log"
        echo "ok      $step, at $SECONDS s"
    fi
done
((status == 0))
