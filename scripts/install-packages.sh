#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that each named job needs, where they are missing.
# Usage: scripts/install-packages.sh build|test|bench|lint|fuzz...
set -euo pipefail

declare -A packages=(
    [build]="gcc g++ cmake ninja-build ccache libcjson-dev libxxhash-dev libicu-dev libcmocka-dev locales"
    [test]="python3-venv git pkg-config graphviz"
    [bench]="python3-venv libbenchmark-dev libpcre2-dev"
    [lint]="python3-venv clang-format clang-tidy shellcheck"
    [fuzz]="clang libclang-rt-dev"
)

wanted=()
for job in "$@"; do
    read -ra names <<<"${packages[$job]}"
    wanted+=("${names[@]}")
done

if ! command -v apt-get >/dev/null; then
    echo "Not Debian or Ubuntu: assuming that the equivalents of these are installed: ${wanted[*]}" >&2
    exit 0
fi

missing=()
for name in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
