#!/usr/bin/env bash
# Makes the GPU kit: built programs, the libraries that they load apart from glibc, the Python package and a little data.
# Usage: gather.sh KIT_FOLDER SHARED_DATA_FOLDER PROGRAM...
set -euo pipefail

kit=$1
shared=$2
shift 2
root=$(realpath "$(dirname "$0")/../..")
contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT
mkdir -p "$contents"/{bin,lib,toolchain,corpus,tokenizers,python/gramask}

install --strip "$@" "$contents/bin"
install "$root/tests/batch/compare-engines.sh" "$contents/bin"
ldd "$@" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' | sort -u |
    xargs -d '\n' cp --dereference --target-directory "$contents/lib"
# Torch may need newer ones than these, so they are kept off its path.
find "$contents/lib" -regextype egrep -regex '.*/lib(stdc\+\+|gcc_s|gomp)\.so.*' -exec mv -t "$contents/toolchain" {} +
"$root/bench/llguidance-library.sh" "$contents/lib"
cp "$root/examples/invoice.schema.json" "$contents"

cp "$root"/host/python/gramask/*.py "$contents/python/gramask"
ln --symbolic --relative "$contents"/lib/libgramask.so.* "$contents/python/gramask/libgramask_python.so"
cp "$root/tests/python/test_batch_torch.py" "$contents/python"

if [[ -d $shared/maskbench && -d $shared/tokenizers ]]; then
    cp "$shared"/tokenizers/llama3.* "$contents/tokenizers"
    tar -tf "$shared/maskbench/data.tar.xz" --wildcards '*.json' | sort | awk 'NR % 20 == 0' >"$contents/corpus.txt"
    tar -xf "$shared/maskbench/data.tar.xz" -C "$contents/corpus" --transform 's|.*/||' -T "$contents/corpus.txt"
else
    echo "No MaskBench or Llama 3 vocabulary in $shared: the kit gets bench/sample and the built-in one." >&2
    echo "Its Llama 3 test will skip, which counts as a failure." >&2
    cp "$root"/bench/sample/*.json "$contents/corpus"
fi

mkdir -p "$kit"
tar -czf "$kit/contents.tar.gz" -C "$contents" .
install "$root/scripts/gpu-kit/run.sh" "$kit"
mebibytes=$(du --summarize --block-size=1M "$kit/contents.tar.gz" | cut -f1)
echo "$kit: $mebibytes MiB, of at most 40. Copy it to a machine with a GPU and run its run.sh."
((mebibytes < 40))
