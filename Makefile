# A thin front for CMake. CONTRIBUTING.md describes the targets.

BUILD ?= build
CMAKE_FLAGS ?=
PYTEST_FLAGS ?=
E2E_TESTS ?= tests/e2e
PREFIX ?= /usr/local

LIBRARY_PACKAGES = libc6-dev libjemalloc-dev libxxhash-dev liblzf-dev libssl-dev libedit-dev
LIBRARY_PACKAGES += liblua5.1-0-dev lua-bitop-dev libjansson-dev libcurl4-openssl-dev
LIBRARY_PACKAGES += libtre-dev libpcre2-dev
BUILD_PACKAGES = gcc cmake ninja-build $(LIBRARY_PACKAGES)
TEST_PACKAGES = libcmocka-dev python3-pytest python3-pytest-xdist python3-redis redis-tools openssl
LINT_PACKAGES = clang-format clang-tidy mypy python3-typeshed python3-numpy git libcmocka-dev
FUZZ_PACKAGES = clang libclang-rt-dev llvm python3
ARM64_PACKAGES = cmake ninja-build gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# Debian's Python modules belong to Debian's interpreter, whatever comes first on PATH.
# ThreadSanitizer would otherwise sleep for a second each time that a server exits.
# A test spends about half of its time waiting, so four of them fill two cores.
PYTEST = CINNABAR_BUILD=$(abspath $(BUILD)) TSAN_OPTIONS=atexit_sleep_ms=0 \
	/usr/bin/python3 -m pytest -q -n 4 $(PYTEST_FLAGS)

.PHONY: all configure run try-replication try-cluster install install-links deb docs
.PHONY: test test-asan test-tsan test-peers test-arm64 coverage bench fuzz soak chaos model
.PHONY: lint format clean

all: configure
	@cmake --build $(BUILD)

configure:
	@scripts/need-packages $(BUILD_PACKAGES)
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

try-replication: all
	@exec /usr/bin/python3 scripts/try_replication.py $(BUILD)/cinnabar-server $(PORT)

try-cluster: all
	@exec /usr/bin/python3 scripts/try_cluster.py $(BUILD)/cinnabar-server $(BUILD)/cinnabar-cli $(PORT)

run: all
	$(BUILD)/cinnabar-server $(ARGS)

install: all
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" packaging/install $(BUILD)

install-links: install
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" packaging/install-links

deb: all
	@packaging/make-deb $(BUILD)

docs: all
	/usr/bin/python3 scripts/generate_docs.py $(BUILD)

test: all
	@scripts/need-packages $(TEST_PACKAGES)
	@cmake --build $(BUILD) --target unit-tests
	ctest --test-dir $(BUILD) --output-on-failure -j 2
	$(PYTEST) $(E2E_TESTS)

test-asan:
	$(MAKE) test BUILD=$(BUILD)/asan CMAKE_FLAGS=-DSANITIZE=address,undefined

# The tests of single commands and of the client give the server nothing to do side by side.
THREADED_TESTS = $(filter-out %/cli/ %/commands/ %/extensions/ %/__pycache__/,$(wildcard tests/e2e/*/))
THREADED_TESTS += tests/e2e/commands/test_databases.py tests/e2e/extensions/test_citizens.py

test-tsan:
	$(MAKE) test BUILD=$(BUILD)/tsan CMAKE_FLAGS=-DSANITIZE=thread E2E_TESTS="$(THREADED_TESTS)"

test-peers: all
	@scripts/need-packages $(TEST_PACKAGES) git adduser lintian
	$(PYTEST) tests/peers tests/examples

test-arm64:
	@scripts/need-packages $(ARM64_PACKAGES)
	@sysroot=$$(scripts/debian-sysroot arm64 $(LIBRARY_PACKAGES) libcmocka-dev) && \
		cmake -S . -B $(BUILD)/arm64 -G Ninja --toolchain $(CURDIR)/scripts/arm64.cmake \
		-DCMAKE_SYSROOT="$$sysroot"
	@cmake --build $(BUILD)/arm64 --target unit-tests
	ctest --test-dir $(BUILD)/arm64 --output-on-failure -j 2

# Threads that run on while a server exits can leave a branch count negative, which gcovr cannot parse.
coverage:
	@scripts/need-packages gcovr
	$(MAKE) test test-peers BUILD=$(BUILD)/coverage CMAKE_FLAGS="-DCOVERAGE=ON -DLTO=OFF"
	gcovr $(BUILD)/coverage --filter src/ --delete --gcov-ignore-parse-errors \
		--txt --html-details $(BUILD)/coverage/lines.html

fuzz:
	@scripts/need-packages $(BUILD_PACKAGES) $(FUZZ_PACKAGES)
	tests/fuzz/run $(BUILD)/fuzz $(ARGS)

soak: all
	@scripts/need-packages $(TEST_PACKAGES)
	CINNABAR_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests /usr/bin/python3 -m soak $(ARGS)

chaos: all
	@scripts/need-packages $(TEST_PACKAGES)
	CINNABAR_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests /usr/bin/python3 -m chaos $(ARGS)

model:
	@scripts/need-packages gcc spin python3-pytest python3-pytest-xdist
	$(PYTEST) tests/model

bench: all
	@scripts/need-packages python3-numpy procps dataset-fashion-mnist
	@cmake --build $(BUILD) --target bench-programs
	CINNABAR_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m bench $(ARGS)

lint: configure
	@scripts/need-packages $(LINT_PACKAGES)
	scripts/lint $(BUILD) $(FILES)

format:
	@scripts/need-packages $(LINT_PACKAGES)
	scripts/format

clean:
	rm -rf $(BUILD)
