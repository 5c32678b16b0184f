#!/usr/bin/env bash
# Runs libFuzzer targets, by default all. Corpora, logs and the inputs that fail stay in BUILD_FOLDER/fuzz.
# Usage: tests/fuzz/run.sh BUILD_FOLDER SECONDS JOBS [TARGET...]
set -euo pipefail

here=$(realpath "$(dirname "$0")")
build=$(realpath "$1")
seconds=$2
jobs=$3
shift 3
(($#)) || set -- schema request regex gbnf lark tag vocab table

fuzz() {
    local work=$build/fuzz/$1
    mkdir -p "$work/corpus"
    if CMOCKA_TEST_ABORT=1 "$build/bin/fuzz_$1" -max_total_time="$seconds" -timeout=20 -max_len=32768 -len_control=0 \
        -dict="$here/words.dict" -artifact_prefix="$work/" "$work/corpus" "$here/inputs/$1" >"$work/log" 2>&1; then
        echo "ok      $1: $(tail -n 1 "$work/log")"
    else
        tail -n 60 "$work/log"
        echo "FAILED  $1"
        return 1
    fi
}

export -f fuzz
export here build seconds
printf '%s\n' "$@" | xargs -P "$jobs" -I {} bash -c 'fuzz {}'
