# Thin wrappers over CMake. Each installs the Debian or Ubuntu packages that it lacks.
#   CMAKE_ARGS  extra settings, such as -DGRAMASK_CUDA=OFF; pip passes them on too
#   EXTRAS      the Python package's extras: `test`, or `test,model,peers` for the tests that need torch as well
#   ENGINES     those that engine-test starts; by default, all that tests/engines pins
export CMAKE_ARGS
EXTRAS ?= test
ENGINES ?= $(basename $(notdir $(wildcard tests/engines/*.txt)))
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600

NEED := scripts/install-packages.sh build
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING $(CMAKE_ARGS)
COMPILE := cmake --build
CTEST := ctest --output-on-failure --no-tests=error -j $(JOBS) --test-dir
VENV := build/venv/bin
SOURCES = $(shell git ls-files --cached --others --exclude-standard $(1))

.PHONY: all demo test model-test engine-test sanitize-programs sanitize install-test \
        fuzz-programs fuzz bench-programs bench bench-test gpu-kit lint python clean
.NOTPARALLEL:

all:
	@$(NEED)
	$(CONFIGURE) -B build
	$(COMPILE) build -j $(JOBS) --target gramask_shared gramask_static gramask_cli

demo: all
	build/bin/gramask generate examples/invoice.schema.json --count 8 --seed 1

python: all
	@$(NEED) test
	test -x $(VENV)/pip || python3 -m venv build/venv
	$(VENV)/pip install --quiet --disable-pip-version-check '.[$(EXTRAS)]'

test: python
	$(COMPILE) build -j $(JOBS)
	$(CTEST) build
	$(VENV)/pytest -q -m 'not real_model'

model-test: EXTRAS = test,model,peers
model-test: python
	$(VENV)/pytest -q -m real_model

engine-test:
	@$(NEED)
	set -e; for engine in $(ENGINES); do tests/engines/run.sh $$engine; done

sanitize-programs:
	@$(NEED) test
	$(CONFIGURE) -B build-asan -DGRAMASK_CUDA=OFF -DGRAMASK_SANITIZE=address,undefined
	$(COMPILE) build-asan -j $(JOBS)
	$(CONFIGURE) -B build-tsan -DGRAMASK_CUDA=OFF -DGRAMASK_SANITIZE=thread
	$(COMPILE) build-tsan -j $(JOBS) --target test_threads

sanitize: sanitize-programs
	$(CTEST) build-asan
	$(CTEST) build-tsan -R test_threads

install-test: all
	@$(NEED) test
	tests/install/run.sh build

fuzz-programs:
	@$(NEED) fuzz
	CC=clang CXX=clang++ $(CONFIGURE) -B build-fuzz -DGRAMASK_CUDA=OFF -DGRAMASK_FUZZ=ON
	$(COMPILE) build-fuzz -j $(JOBS) --target fuzzers

fuzz: fuzz-programs
	tests/fuzz/run.sh build-fuzz $(FUZZ_SECONDS) $(JOBS) $(FUZZ_TARGETS)

bench-programs:
	@$(NEED) bench
	$(CONFIGURE) -B build -DGRAMASK_BENCH=ON
	$(COMPILE) build -j $(JOBS) --target bench-programs

bench: bench-programs
	bench/run.sh $(BENCH_ARGS)

bench-test: bench-programs
	$(COMPILE) build -j $(JOBS) --target bench-harness
	$(CTEST) build -R '^bench_'

gpu-kit:
	@$(NEED) bench
	$(CONFIGURE) -B build -DGRAMASK_CUDA=ON -DGRAMASK_BENCH=ON
	$(COMPILE) build -j $(JOBS) --target gpu-kit

lint: python
	@$(NEED) bench lint
	$(CONFIGURE) -B build -DGRAMASK_BENCH=ON -DGRAMASK_PYTHON=ON
	@clang-format --dry-run --Werror $(call SOURCES,'*.c' '*.h' '*.cu' '*.cuh' '*.cpp' '*.cc')
	run-clang-tidy -quiet -j $(JOBS) -p build '\.(c|cc|cpp)$$' >build/clang-tidy.log 2>&1 || \
	    { grep -A3 -E 'error:' build/clang-tidy.log; false; }
	$(VENV)/python scripts/check-layout.py
	shellcheck .ci/run $(call SOURCES,'*.sh')
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy

clean:
	rm -rf build build-asan build-tsan build-fuzz
