# The test, benchmark and lint targets of the top-level Makefile.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
PYTEST = PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -c tests/pytest.ini -q
# The end-to-end tests often wait, so it takes four to keep two cores busy.
# Those of the page stay in one process, where they share a browser.
PARALLEL := -n 4 --dist loadgroup
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
DOUBLES := $(addprefix build/doubles/,libcuda.so.1 libnvidia-ml.so.1 crash_at_sync.so on_nfs.so rig.so blas-test blas-test-static)
SIM_SEEDS ?= 300
SEEDS ?= 1-300
FUZZ_SECONDS ?= 5
FUZZERS := $(notdir $(wildcard tests/fuzz/seeds/*))

.PHONY: demo test sanitize unit sim planted e2e differential doubles bench chaos fuzz lint lint-page
.SECONDARY:

demo:
	@tests/packages install build demo
	@$(MAKE) all
	@docs/example/demo $(BUILD)/campaign $(PYTHON)

test:
	@tests/packages install build test browser cluster
	@$(MAKE) unit
	@$(MAKE) sim
	@$(MAKE) e2e
	@$(MAKE) differential SEEDS=1-6

sanitize:
	@tests/packages install build test browser
	@$(MAKE) BUILD=build/asan CFLAGS='$(SANITIZE) $(filter -W%,$(CFLAGS))' unit
	@$(MAKE) BUILD=build/asan CFLAGS='$(SANITIZE) $(filter -W%,$(CFLAGS))' sim SIM_SEEDS=100
	@$(MAKE) BUILD=build/asan CFLAGS='$(SANITIZE) $(filter -W%,$(CFLAGS))' e2e SELECT='-m "not system"' PARALLEL='-n 3 --dist loadgroup'

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/daemon.a $(BUILD)/shared.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $^ $(LINK_LIBRARIES) -lcmocka -o $@

unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

# Without libuv, so that a call which the simulator lacks fails by name. The simulator keeps the other libraries loaded.
SIM_LIBRARIES = $(shell pkg-config --libs $(filter-out libuv,$(LIBRARIES))) -ldl -lm

$(BUILD)/campaignd.so: $(call objects,$(filter-out daemon/main.c,$(wildcard daemon/*.c))) $(BUILD)/daemon.a $(BUILD)/shared.a
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) -shared -Wl,-z,lazy $^ $(SIM_LIBRARIES) -o $@

$(BUILD)/sim: $(call objects,$(wildcard tests/sim/*.c daemon/core/culprit_*.c) daemon/core/diagnosis_search.c) $(BUILD)/shared.a tests/sim/exports | $(BUILD)/campaignd.so
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(filter %.o %.a,$^) -Wl,--dynamic-list=tests/sim/exports,--no-as-needed $(SIM_LIBRARIES) -o $@

sim: $(BUILD)/sim
	$(BUILD)/sim --seeds $(SIM_SEEDS)
	$(BUILD)/sim --causes 1000
	$(BUILD)/sim --culprits 1000
	$(if $(filter build/asan,$(BUILD)),,$(BUILD)/sim --year)
	$(if $(filter build/asan,$(BUILD)),,$(BUILD)/sim --packing)
	$(if $(filter build/asan,$(BUILD)),,$(BUILD)/sim --distributed tests/bench/distributed-sizes.txt)

planted:
	@tests/packages install build test
	@$(PYTHON) -B tests/planted/plant.py --build $(BUILD) $(FAULTS)

build/doubles/libnvidia-ml.so.1: tests/doubles/nvml.c
	@mkdir -p $(@D)
	@$(CC) -shared -fPIC $< -o $@
build/doubles/libcuda.so.1: tests/doubles/cuda.c
	@mkdir -p $(@D)
	@$(CC) -shared -fPIC $< -o $@
build/doubles/%.so: tests/doubles/%.c
	@mkdir -p $(@D)
	@$(CC) -shared -fPIC $< -o $@
RIG_INCLUDES := -isystem tests/rig/include
build/doubles/rig.so: $(wildcard tests/rig/*.[ch])
	@mkdir -p $(@D)
	@$(CC) -shared -fPIC -fvisibility=hidden -O1 -g -D_GNU_SOURCE -I. $(RIG_INCLUDES) $(WARNINGS) $(filter %.c,$^) -o $@
build/doubles/gtest_cases.o: tests/doubles/gtest_cases.cpp
	@mkdir -p $(@D)
	@$(CXX) -O1 -fno-optimize-sibling-calls -c $< -o $@
build/doubles/blas-test: build/doubles/gtest_cases.o
	@$(CXX) $< -lgtest -pthread -o $@
# The linker warns that it cannot look names up, and it is given a number.
build/doubles/blas-test-static: build/doubles/gtest_cases.o
	@$(CXX) -static $< -lgtest -pthread -o $@ 2>/dev/null
doubles: $(DOUBLES)

e2e: all doubles
	CAMPAIGN_BUILD=$(BUILD) $(PYTEST) $(PARALLEL) tests/e2e $(SELECT)

build/doubles/planned-test: tests/differential/gtest_program.cpp
	@mkdir -p $(@D)
	@$(CXX) $< -lgtest -pthread -o $@

differential: all build/doubles/planned-test
	$(PYTHON) -B tests/differential/seeds.py --client $(BUILD)/campaign --seeds $(SEEDS) $(OPTIONS)

chaos: all doubles
	CHAOS_FAULTS=1000 SOAK_CAMPAIGNS=200 $(PYTEST) -rP tests/e2e/test_chaos.py tests/e2e/test_limits.py::test_memory_and_descriptors_are_flat

$(BUILD)/backtest $(BUILD)/replay_order: $(BUILD)/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/daemon.a $(BUILD)/shared.a
	@$(CC) $(CFLAGS) $^ $(LINK_LIBRARIES) -o $@

bench: all doubles $(BUILD)/backtest $(BUILD)/sim
	$(BUILD)/backtest tests/bench/suite-sizes.txt tests/bench/recorded/*.txt
	$(if $(ONLY),,$(BUILD)/sim --long tests/bench/suite-sizes.txt --within 10)
	$(if $(ONLY),,for share in 10 20 40; do $(BUILD)/sim --long tests/bench/suite-sizes.txt --gpu-percent $$share || exit; done)
	$(if $(ONLY),,$(BUILD)/sim --long tests/bench/suite-sizes.txt --failing-percent 72)
	$(if $(ONLY),,$(BUILD)/sim --packing --seeds 4)
	$(if $(ONLY),,$(BUILD)/sim --distributed tests/bench/distributed-sizes.txt --seeds 4)
	$(if $(ONLY),,$(BUILD)/sim --seeds 10000 --within 600)
	PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests/e2e $(PYTHON) tests/bench/bench.py $(ONLY)

$(BUILD)/fuzzer: $(BUILD)/obj/tests/fuzz/fuzz.o $(BUILD)/daemon.a $(BUILD)/shared.a
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(LINK_LIBRARIES) -o $@

fuzz:
	@tests/packages install build fuzz
	@$(MAKE) CC=clang BUILD=build/fuzz CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' build/fuzz/fuzzer
	@set -e; for target in $(FUZZERS); do \
		mkdir -p build/fuzz/corpus/$$target; cp tests/fuzz/seeds/$$target build/fuzz/corpus/$$target/; \
		FUZZ_TARGET=$$target build/fuzz/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=build/fuzz/ \
			build/fuzz/corpus/$$target 2>build/fuzz/$$target.log || { grep -v '^#[0-9]' build/fuzz/$$target.log; exit 1; }; \
		echo "$$target: $$(tail -n 1 build/fuzz/$$target.log)"; \
	done

C_FILES = $(shell find client common daemon proto systemd tests -name '*.c')
RUFF ?= ruff
# tsort fails on a circle among the includes of folders. Debian 12's pluggy has no types for pytest.hookimpl.
lint:
	@tests/packages install build test lint
	@$(MAKE) all
	@$(MAKE) lint-page
	clang-format --dry-run --Werror $(shell find client common daemon proto systemd tests -name '*.[ch]' -o -name '*.cpp')
	printf '%s\n' $(C_FILES) | xargs -P $(shell nproc) -I FILE clang-tidy --quiet FILE -- $(COMPILE_FLAGS) $(RIG_INCLUDES) 2>&1 | { ! grep -v 'warnings\? generated'; }
	grep -roP '(?<=#include ")[\w/]+/' --include='*.[ch]' client common daemon proto | sed 's|[^/]*:| |' | tsort >/dev/null
	tests/circles $(call objects,$(wildcard daemon/*.c) $(DAEMON) $(SHARED))
	tests/circles $(call objects,$(CLIENT) $(SHARED))
	! grep -rl run_private.h daemon --exclude-dir=engine
	! grep -l cJSON $(wildcard $(addsuffix /*.h,$(addprefix daemon/,core engine experiment)))
	$(RUFF) check --no-cache .
	$(RUFF) format --no-cache --check .
	$(PYTHON) -m mypy --strict --allow-untyped-decorators --python-version 3.9 --cache-dir $(BUILD)/mypy --config-file tests/mypy.ini $(shell find daemon -name '*.py')
	$(PYTHON) -m mypy --strict --python-version 3.9 --cache-dir $(BUILD)/mypy --config-file tests/mypy.ini systemd tests/differential tests/planted
	shellcheck .ci/run tests/circles tests/packages tests/differential/packaged docs/example/demo systemd/make-deb client/campaign.bash tests/doubles/srun daemon/revisions/*.sh

# Only Debian's own build of Node.js looks for Debian's modules without being told where they are.
lint-page:
	@tests/packages install lint-page
	tsc --project tests/page
	NODE_PATH=/usr/share/nodejs eslint --no-eslintrc --config tests/page/eslint.json --format unix daemon/report/page
