#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that each named job needs, where they are missing.
# Usage: scripts/install-packages.sh build|test|bench|lint|fuzz...
set -euo pipefail

declare -A packages=(
    [build]="gcc g++ cmake ninja-build libcjson-dev libxxhash-dev libicu-dev libcmocka-dev"
    [test]="python3-venv python3-dev git pkg-config graphviz"
    [bench]="python3-venv python3-dev libbenchmark-dev libpcre2-dev"
    [lint]="python3-venv clang-format clang-tidy shellcheck"
    [fuzz]="clang libclang-rt-dev"
)

# Without these a rebuild is slower, and one test is skipped.
optional=(ccache locales)
declare -A programs=([ninja-build]=ninja [graphviz]=dot)

wanted=()
for job in "$@"; do
    read -ra names <<<"${packages[$job]}"
    wanted+=("${names[@]}")
done

if ! command -v apt-get >/dev/null; then
    echo "Not Debian or Ubuntu: assuming that the equivalents of these are installed: ${wanted[*]}" >&2
    exit 0
fi

# A program counts wherever it came from.
absent() {
    for name in "$@"; do
        command -v "${programs[$name]:-$name}" >/dev/null ||
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || echo "$name"
    done
}

as_root=()
install() {
    echo "Installing $*" >&2
    "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

mapfile -t missing < <(absent "${wanted[@]}")
if ((${#missing[@]})); then
    ((EUID == 0)) || as_root=(sudo)
    if ! install "${missing[@]}"; then
        echo "These packages are needed. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
fi

# These never ask for a password, and never stop the build.
mapfile -t missing < <(absent "${optional[@]}")
((EUID == 0)) || as_root=(sudo -n)
if ((${#missing[@]})) && ! { "${as_root[@]}" true 2>/dev/null && install "${missing[@]}"; }; then
    echo "Going on without the optional ${missing[*]}" >&2
fi
