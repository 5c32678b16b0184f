#!/usr/bin/env bash
# For each architecture that was asked for, the library must hold machine code that moves logits 16 bytes at a
# time. Spills are the build's to report: see cmake/cuda.cmake.
# Usage: machine-code.sh LIBRARY TOOLKIT_BIN VIRTUAL_ENVIRONMENT [ARCHITECTURE]...
set -euo pipefail

library=$1
PATH=$2:$(echo "$3"/lib/python*/site-packages/nvidia/cu*/bin):$PATH
shift 3
if ! command -v cuobjdump >/dev/null || ! command -v nvdisasm >/dev/null; then
    echo "skipped: this needs cuobjdump and nvdisasm, which 'make test' installs"
    exit 77
fi

code=$(cuobjdump -sass -fun gm_mask_kernel,gm_apply_bitmask_kernel,gm_sample_kernel "$library" |
    awk '$1 == "code" { arch = $3 } $1 == "Function" { kernel = $3 } match($0, /(LDG|STG)[.A-Z0-9]*/) {
        print arch, kernel, substr($0, RSTART, RLENGTH) }')
failed=0

# The cache hints tell the logits' instructions from those that copy a sequence.
expect() {
    local count
    count=$(grep -c "^sm_$1 $2 $3" <<<"$code") || true
    echo "sm_$1 $2: $count of $3, and at least $4 expected"
    ((count >= $4)) || failed=1
}

for architecture in "$@"; do
    # Four vectors are in flight for each size or type of element.
    expect "$architecture" gm_mask_kernel STG.E.128.STRONG 8
    expect "$architecture" gm_apply_bitmask_kernel STG.E.128.STRONG 8
    expect "$architecture" gm_sample_kernel LDG.E.128.CONSTANT 12
done
exit "$failed"
