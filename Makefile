# make            the shared library, the archive and the command, in build/
# make demo       a worker's batches reach a device; takes FILE=path and DEVICE=name
# make test       the tests in every language; `make test-c ONLY=regex` runs some of the C suite
# make lint       formatting, static analysis and stale generated files
# make install    takes PREFIX and DESTDIR
# make dist       the wheels, the sdist and the C archives of a release, in dist/
#
# TAGS chooses the backends, and defaults to all that this machine can compile.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

GO ?= go
PYTHON ?= python3
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
ifeq ($(origin TAGS),undefined)
TAGS := $(shell CC="$(CC)" cmake/detect-tags.sh)
endif
export GO

header_define = $(shell sed -n 's/^.define ARROWDEV_$(1) "*\([0-9.]*\).*/\1/p' include/arrowdev.h)
VERSION := $(call header_define,VERSION)
ABI_MAJOR := $(call header_define,ABI_MAJOR)

# ---- The library ----

LIBRARY := build/libarrowdev.so
ARCHIVE := build/libarrowdev.a
COMMAND := build/arrowdev
NOTICES := build/THIRD_PARTY_NOTICES
# For a C program in build/ that uses the shared library.
CLIENT_CFLAGS := -O2 -g -Wall -Wextra -Werror -Iinclude
CLIENT_LIBS := -Lbuild -larrowdev -Wl,-rpath,'$$ORIGIN' -pthread

GO_SOURCES := go.mod go.sum cmake/go-build.sh cmake/defer-runtime.sh build/tags include/arrowdev.h \
	$(shell find $(wildcard abi arena backends cmd export internal) -type f ! -name '*_test.go')

.PHONY: all generate install clean FORCE
all: $(LIBRARY) $(ARCHIVE) $(COMMAND) $(NOTICES)

build/tags: FORCE
	@mkdir -p build
	@echo '$(TAGS)' | cmp -s - $@ || echo '$(TAGS)' > $@

$(LIBRARY): $(GO_SOURCES)
	@echo building $@
	@cmake/go-build.sh shared build '$(TAGS)'

# These two follow the shared library so that they reuse its compiled packages.
$(ARCHIVE): $(GO_SOURCES) | $(LIBRARY)
	@echo building $@
	@cmake/go-build.sh static build '$(TAGS)'

$(COMMAND): $(GO_SOURCES) | $(LIBRARY)
	@echo building $@
	@cmake/go-build.sh command build '$(TAGS)'

$(NOTICES): $(GO_SOURCES) cmake/notices.sh
	@cmake/go-build.sh notices build '$(TAGS)'

generate:
	$(GO) run ./abi/internal/generate .

# $(call install_into,prefix). Times are kept, so that installing again rebuilds no client.
define install_into
mkdir -p "$(1)/bin" "$(1)/include" "$(1)/lib/cmake/arrowdev" "$(1)/lib/pkgconfig" "$(1)/share/doc/arrowdev"
install -p $(COMMAND) "$(1)/bin"
install -p -m 644 include/* "$(1)/include"
install -p -m 644 $(ARCHIVE) $(LIBRARY).$(ABI_MAJOR).$(call header_define,ABI_MINOR) "$(1)/lib"
cp -Pf $(LIBRARY) $(LIBRARY).$(ABI_MAJOR) "$(1)/lib"
install -p -m 644 $(filter %.cmake,$(PACKAGE_FILES)) "$(1)/lib/cmake/arrowdev"
install -p -m 644 $(filter %.pc,$(PACKAGE_FILES)) "$(1)/lib/pkgconfig"
install -p -m 644 LICENSE $(NOTICES) "$(1)/share/doc/arrowdev"
endef

PACKAGE_FILES := $(patsubst cmake/%.in,build/package/%,$(wildcard cmake/*.in))

build/package/%: cmake/%.in include/arrowdev.h
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/; s/@ABI_MAJOR@/$(ABI_MAJOR)/; s|@LIB_TO_INCLUDE@|../include|' $< > $@

install: $(LIBRARY) $(ARCHIVE) $(COMMAND) $(NOTICES) $(PACKAGE_FILES)
	$(call install_into,$(DESTDIR)$(PREFIX))

clean:
	rm -rf build dist python/arrowdev/_native.*.so

# ---- Tools ----

# A rule that needs the pinned Python packages depends on $(VENV_READY) and runs $(VENV_PYTHON).
# VENV=path uses an existing environment as it is.
VENV ?= build/venv
VENV_PYTHON := $(abspath $(VENV))/bin/python
VENV_READY := $(if $(filter build/venv,$(VENV)),build/venv/ready)

build/venv/ready: requirements-dev.txt
	$(PYTHON) -m venv build/venv
	build/venv/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

ifeq ($(shell cmake --version 2>/dev/null | grep -E 'version (3\.(2[1-9]|[3-9][0-9])|[4-9])'),)
CMAKE_READY := build/tools/cmake/ready
export PATH := $(CURDIR)/build/tools/cmake/bin:$(PATH)
endif

build/tools/cmake/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check cmake==3.31.6
	touch $@

GOLANGCI_LINT ?= build/tools/golangci-lint

build/tools/golangci-lint:
	GOBIN=$(CURDIR)/$(@D) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

# ---- Tests and lint ----

.PHONY: test test-native test-go test-race test-c conformance stage lint lint-go check-generated
# The Python tests mostly use one core, so the others run beside them.
test: all python-module $(VENV_READY)
	$(MAKE) $(FAKE_CUDA)
	$(MAKE) --jobs=2 --output-sync=recurse test-python test-native

test-native:
	$(MAKE) --jobs=1 test-go test-c test-languages

test-go:
	cmake/go-test.sh -tags '$(TAGS)' ./...

test-race:
	cmake/go-test.sh -race -tags '$(TAGS)' ./...

STAGE := $(CURDIR)/build/stage

stage: all $(PACKAGE_FILES)
	@$(call install_into,$(STAGE))

# The suite sees only what is installed. CI runs its other variants too: static and sanitized.
VARIANTS ?= shared

CTEST = env ctest --test-dir build/suite --output-on-failure --no-tests=error --parallel $(JOBS) \
	$(if $(ONLY),-R '$(ONLY)')

conformance: stage $(CMAKE_READY)
	env cmake -S conformance -B build/suite --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_PREFIX_PATH="$(STAGE)" \
	  -DARROWDEV_VARIANTS="$(VARIANTS)" -DARROWDEV_PYTHON="$(VENV_PYTHON)"
	env cmake --build build/suite --parallel $(JOBS) -- --no-print-directory --quiet

test-c: $(VENV_READY)
	$(MAKE) conformance
	$(CTEST)

lint: lint-go lint-c check-generated check-readme lint-python

# The Python tests run the README's Python.
.PHONY: check-readme
check-readme: build/readme.c $(LIBRARY)
	$(CC) -std=c99 -pedantic $(CLIENT_CFLAGS) -o build/readme $< $(CLIENT_LIBS)
	test "$$(timeout 120 build/readme)" = 'x ends with 6'

build/readme.c: README.md
	@mkdir -p $(@D)
	sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< > $@

# golangci-lint fails on cached work that names another checkout's files. Its own cache is therefore
# kept here, and -trimpath, with which Go's cache is shared among checkouts, must stay out of GOFLAGS.
lint-go: $(filter build/%,$(GOLANGCI_LINT))
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); \
	  test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	$(GO) vet -tags '$(TAGS)' ./...
	GOLANGCI_LINT_CACHE=$(CURDIR)/build/lint-cache $(GOLANGCI_LINT) run --build-tags '$(TAGS)'

# .clang-format-ignore lists what is generated. format-c applies the format.
.PHONY: lint-c format-c
lint-c format-c: $(VENV_READY)
	$(dir $(VENV_PYTHON))clang-format $(if $(filter lint-c,$@),--dry-run -Werror,-i) $$(git ls-files '*.c' '*.h' '*.cc' '*.hpp')

check-generated:
	$(GO) run ./abi/internal/generate -check .

include cmake/dist.mk $(wildcard arena/*.mk backends/*.mk bench/*.mk bench/*/*.mk conformance/*.mk conformance/*/*.mk \
	conformance/fakes/*/*.mk examples/*.mk python/*.mk)
