#!/usr/bin/env bash
# Runs every benchmark that this machine can, and writes the page of results and its plots.
set -euo pipefail
root=$(dirname "$(dirname "$(realpath "$0")")")

usage() {
    cat <<'END'
usage: make bench BENCH_ARGS='[OPTION]...'

  --corpus PATH      a folder in MaskBench's layout, or a tar archive of one (default: bench/sample)
  --grammars PATH    a folder of .gbnf and .lark files, or a tar archive of one (default: bench/grammars/sample)
  --tokenizer FILE   the vocabulary (default: the built-in one)
  --minutes N        for the whole run (default 15); the peers' samples grow to fill what the rest leaves
  --quick            a trial run on 100 schemas and batches of up to 256
  --output FOLDER    for results.md and plots/ (default: build/bench); `docs` updates the manual
  --vllm             also Gramask against XGrammar inside vLLM, which takes 7 GB and some minutes more
  --venv FOLDER      where the peers are installed if they are not yet (default: build/bench-venv)
END
}

corpus=$root/bench/sample
grammars=$root/bench/grammars/sample
work=$root/build/bench
output=$work
venv=$root/build/bench-venv
minutes=15
with_vllm=false
tokenizer=() sample=() calls=() counted=() timing=(--benchmark_min_time=0.1)

options=$(getopt -n "$0" -o '' -l corpus:,grammars:,tokenizer:,minutes:,quick,output:,venv:,vllm,help -- "$@") || exit 2
eval "set -- $options"
while [[ $1 != -- ]]; do
    case $1 in
    --corpus) corpus=$2 && shift ;;
    --grammars) grammars=$2 && shift ;;
    --tokenizer) tokenizer=(--tokenizer "$2") && shift ;;
    --minutes) minutes=$2 && shift ;;
    --output) output=$2 && shift ;;
    --venv) venv=$2 && shift ;;
    --quick)
        minutes=0 calls=(--quick) sample=(--sample 100) counted=(--documents 100 --rows 256)
        timing=(--benchmark_min_time=0.001 --max-batch 256 --logit-mib 64)
        ;;
    --vllm) with_vllm=true ;;
    --help) usage && exit ;;
    esac
    shift
done
if (($# > 1)) || [[ ! $minutes =~ ^(0|[1-9][0-9]*)$ ]]; then
    usage >&2
    exit 2
fi

announce() {
    echo "== $1 (at $SECONDS s)" >&2
}

mkdir -p "$work"
if [[ ! -d $corpus ]]; then
    rm -rf "$work/corpus" && mkdir "$work/corpus"
    tar -xf "$corpus" -C "$work/corpus" --transform 's|.*/||' --wildcards '*.json'
    corpus=$work/corpus
fi

announce "Installing the peers"
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
CMAKE_ARGS=-DGRAMASK_CUDA=OFF "$venv/bin/pip" install --quiet --disable-pip-version-check "$root" \
    -r "$root/bench/requirements.txt"
"$root/bench/llguidance-library.sh" "$work" "$venv"
deadline=$((SECONDS + 60 * minutes))

# A broken promise, exit status 1, belongs in the results, so the run goes on and fails at its end.
status=0
run_corpus() {
    "$root/build/bin/gramask-corpus" "${tokenizer[@]}" "${sample[@]}" "$@" "$corpus" || status=$?
    ((status < 2))
}
announce "The corpus"
run_corpus --json "$work/corpus.json" --jsonl "$work/corpus.jsonl"
announce "The corpus, in the whole language"
run_corpus --json "$work/whole-language.json" --jsonl "$work/whole-language.jsonl" --any-order --open-objects --quick

rm -f "$work/counts.json"
if [[ -x $root/build/bin/gramask-counts ]]; then
    announce "Counts from the machine code"
    "$root/build/bin/gramask-counts" "${tokenizer[@]}" "${counted[@]}" --json "$work/counts.json" "$corpus"
    costly=("${tokenizer[@]}" --cases "$root/bench/peers/costly.jsonl" --every-step --logit-rows 0)
    "$root/build/bin/gramask-counts" "${costly[@]}" --json "$work/counts-costly.json"
    "$root/build/bin/gramask-counts" "${costly[@]}" --spare-tokens 0 --json "$work/counts-budget.json"
fi

announce "Growth, loading and decode steps"
"$root/build/bin/gramask-bench" "${tokenizer[@]}" "${timing[@]}" --llguidance "$work/libllguidance.so" \
    --benchmark_context="cpu=$(lscpu | sed -n 's/^Model name: *//p' | head -1 | tr -d ,=)" \
    --benchmark_repetitions=3 --benchmark_out="$work/timed.json" "$corpus" | grep --line-buffered _median

announce "Tool calls"
PYTHONPATH=$root/bench/peers "$venv/bin/python" "$root/bench/tools/calls.py" "${tokenizer[@]}" "${calls[@]}" "$corpus" >"$work/calls.json"

announce "GBNF and Lark"
if [[ ! -d $grammars ]]; then
    rm -rf "$work/grammars" && mkdir "$work/grammars"
    tar -xf "$grammars" -C "$work/grammars"
    grammars=$work/grammars
fi
PYTHONPATH=$root/bench/peers "$venv/bin/python" "$root/bench/grammars/grammar_times.py" "${tokenizer[@]}" "$grammars" >"$work/grammars.json"

announce "The slowest steps"
"$venv/bin/python" "$root/bench/peers/worst.py" "${tokenizer[@]}" --json "$work/worst.json" "$corpus" | tee "$work/worst.md"

announce "The peers"
peer_seconds=$((deadline - SECONDS > 30 ? deadline - SECONDS : 30))
"$venv/bin/python" "$root/bench/peers/compare.py" "${tokenizer[@]}" --seconds "$peer_seconds" "$corpus" >"$work/peers.json"

rm -f "$work/vllm.json"
if $with_vllm; then
    announce "vLLM"
    "$root/bench/engines/run.sh" "$corpus" "$work/vllm.json" "${tokenizer[@]}"
fi

"$venv/bin/python" "$root/bench/report/page.py" "$work" "$output"
announce "Wrote $output/results.md"
exit "$status"
