#!/usr/bin/env bash
# Checks Gramask on this machine's first GPU, and then times it. It needs the NVIDIA driver and nothing else.
# Usage: run.sh [RESULTS_FOLDER [OPTION FOR gramask-bench]...]
set -euo pipefail

results=$(realpath -m "${1:-results}")
bench_options=("${@:2}")
mkdir -p "$results"
contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT
tar -xzf "$(dirname "$0")/contents.tar.gz" -C "$contents"
cd "$contents"
export LD_LIBRARY_PATH=$contents/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

tokenizer=()
[[ -f llama3.tiktoken ]] && tokenizer=(--tokenizer llama3.tiktoken)

tests() {
    bin/test_batch_gpu cuda
}

engine() {
    bin/compare-engines.sh bin/engine-cpu bin/engine-cuda 300
}

generate_on() {
    bin/gramask generate invoice.schema.json "${tokenizer[@]}" --count 256 --seed 1 --jsonl --device "$1" >"$1.jsonl"
}

generation() {
    generate_on cuda && generate_on cpu && cmp cuda.jsonl cpu.jsonl
}

benchmarks() {
    bin/gramask-bench "${tokenizer[@]}" --llguidance lib/libllguidance.so --benchmark_filter=decode/gpu \
        --benchmark_min_time=0.05 --benchmark_out="$results/gpu.json" "${bench_options[@]}" corpus
}

# Each step presumes the ones before: a wrong kernel's speed means nothing.
for step in tests engine generation benchmarks; do
    if ! "$step" >"$results/$step.log" 2>&1; then
        tail -n 20 "$results/$step.log"
        echo "FAILED  $step; see $results/$step.log"
        exit 1
    fi
    echo "ok      $step, at $SECONDS s"
done
cat "$results/benchmarks.log"
