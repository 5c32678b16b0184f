#!/usr/bin/env bash
# Writes one listing of an architecture's machine code in the given objects, with source lines where they have any.
# Usage: disassemble.sh TOOLS ARCHITECTURE LISTING OBJECT...
set -euo pipefail

tools=$1 architecture=$2 listing=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for object in "$@"; do
    (cd "$work" && "$tools/cuobjdump" --extract-elf "sm_$architecture.cubin" "$object" >/dev/null)
done
for cubin in "$work"/*.cubin; do
    "$tools/nvdisasm" --print-line-info-inline "$cubin"
done >"$work/listing"
mv "$work/listing" "$listing"
