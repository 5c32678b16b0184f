#!/usr/bin/env bash
# With one instruction changed, so that a vector of logits is only half stored, both the self-check and
# the replay must find a wrong answer.
# Usage: GRAMASK_SASS=LISTING corrupt.sh TEST_BATCH_SASS
set -euo pipefail

corrupted=$(mktemp)
trap 'rm "$corrupted"' EXIT
awk '$1 == ".section" { inside = $2 ~ /^\.text\.gm_apply_bf16_kernel,/ }
     inside && !done { done = sub(/STG\.E(\.[A-Z]+)*\.128/, "STG.E.64") } 1' "$GRAMASK_SASS" >"$corrupted"
if output=$(GRAMASK_SASS=$corrupted "$1" cuda replay 2>&1); then
    echo "the corrupted listing passed"
    exit 1
fi
grep 'self-check failed' <<<"$output"
grep 'element .* differs' <<<"$output"
