#!/usr/bin/env bash
# Installs a finished build into a scratch folder and uses it in every way that docs/install.md offers.
# What goes through git sees the last commit, not the working tree.
# Usage: tests/install/run.sh BUILD_FOLDER
set -euo pipefail

build=$(realpath "$1")
source=$(realpath "$(dirname "$0")/../..")
commit=$(git -C "$source" rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/prefix
cp -r "$source/tests/install/consumer" "$scratch"
cd "$scratch"

install_and_move() {
    cmake --install "$build" --prefix "$scratch/first"
    mv "$scratch/first" "$prefix"
    "$prefix/bin/gramask" --help
}

library_folder() {
    dirname "$(find "$prefix" -name libgramask.so)"
}

soname() {
    readelf -d "$(library_folder)/libgramask.so" | grep -F 'soname: [libgramask.so.1]'
}

exports_match_the_headers() {
    diff <(nm -D --defined-only --format=just-symbols "$(library_folder)/libgramask.so" | sort) \
        <(grep -hoP '^GM_API [^(]*?\Kgm_\w+(?=\()' "$prefix"/include/gramask/*.h | sort)
}

static_symbols_have_the_prefix() {
    # C++ names are the kernels' and are weak or carry gm_ inside their mangling.
    ! nm -g --defined-only --format=just-symbols "$(library_folder)/libgramask.a" | grep -vE '^(gm_|_Z|DW\.|$)'
}

headers_stand_alone() {
    local flags=(-fsyntax-only -Wall -Wextra -Wpedantic -Werror -I "$prefix/include")
    for header in "$prefix"/include/gramask/*.h; do
        cc -std=c11 "${flags[@]}" -x c - <<<"#include \"$header\""
        c++ -std=c++11 "${flags[@]}" -x c++ - <<<"#include \"$header\""
    done
}

run_consumer() {
    cmake -S consumer -B "$1" -G Ninja "${@:2}"
    cmake --build "$1"
    "$1/with_shared"
    "$1/with_static"
}

by_find_package() {
    run_consumer found -DCMAKE_PREFIX_PATH="$prefix"
}

by_fetch_content_without_cuda() {
    run_consumer fetched -DGRAMASK_URL="file://$source" -DGRAMASK_COMMIT="$commit" -DGRAMASK_CUDA=OFF
}

by_pkg_config() {
    local shared static
    export PKG_CONFIG_PATH
    PKG_CONFIG_PATH=$(library_folder)/pkgconfig
    read -ra shared < <(pkg-config --cflags --libs gramask)
    read -ra static < <(pkg-config --cflags --libs --static gramask)
    cc consumer/main.c -o with_shared "${shared[@]}"
    cc consumer/main.c -o with_static "${static[@]/-lgramask/-l:libgramask.a}"
    LD_LIBRARY_PATH=$(library_folder) ./with_shared
    ./with_static
}

example_engine() {
    cmake -S "$source/examples/engine" -B engine -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
    cmake --build engine
    engine/engine-cpu
}

run_python_consumer() {
    venv/bin/pip install "$1"
    venv/bin/python consumer/main.py
    venv/bin/pip uninstall --yes gramask
}

python_from_a_wheel() {
    python3 -m venv venv
    venv/bin/pip wheel --no-deps --wheel-dir wheels "$source"
    run_python_consumer wheels/gramask-*.whl
}

# What the loader opens is the C library or lies in the package, whatever else this machine has.
wheel_needs_only_the_c_library() {
    local wheel library
    wheel=$(echo wheels/gramask-*.whl)
    (($(stat -c %s "$wheel") < 16 << 20))
    venv/bin/pip install --no-deps --target unpacked "$wheel"
    for name in cJSON ICU xxHash libstdc++; do
        grep -qi copyright "unpacked/gramask/licenses/$name.txt"
    done
    library=$PWD/unpacked/gramask/libgramask_python.so
    diff /dev/null <(ldd "$library" | grep -vE "linux-vdso|ld-linux|lib(c|m|dl|rt|pthread)\.so|=> $PWD/unpacked/")
    diff /dev/null <(nm -D --defined-only --format=just-symbols "$library" | grep -vE '^(gm|PyInit)_')

    # These come before the system's in the loader's search, and can't be loaded.
    mkdir spoilt
    for name in $(ldd "$(library_folder)/libgramask.so" | grep -oP '^\s*\Klib(cjson|icu|cuda)\S+'); do
        echo spoilt >"spoilt/$name"
    done
    LD_LIBRARY_PATH=$PWD/spoilt "$prefix/bin/gramask" --help && return 1
    LD_LIBRARY_PATH=$PWD/spoilt PYTHONPATH=unpacked venv/bin/python consumer/main.py
}

python_from_a_git_url() {
    CMAKE_ARGS=-DGRAMASK_CUDA=OFF run_python_consumer "git+file://$source@$commit"
}

checks=(install_and_move soname exports_match_the_headers static_symbols_have_the_prefix headers_stand_alone
    by_find_package by_pkg_config example_engine by_fetch_content_without_cuda
    python_from_a_wheel wheel_needs_only_the_c_library python_from_a_git_url)
failed=0
for check in "${checks[@]}"; do
    # A background job, because `set -e` has no effect inside a condition.
    "$check" >log 2>&1 &
    if wait $!; then
        echo "ok      $check"
    else
        cat log
        echo "FAILED  $check"
        failed=$((failed + 1))
    fi
done
echo "install: $((${#checks[@]} - failed)) passed, $failed failed"
((failed == 0))
