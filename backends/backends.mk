# Build checks for the backends. The top-level Makefile includes this file.

BACKEND_TAGS := cuda rocm metal opencl vulkan
ZIG_VERSION := 0.17.1
CROSS := $(CURDIR)/build/cross
ZIG := $(CROSS)/ziglang-$(ZIG_VERSION)/ziglang/zig

.PHONY: check-tags check-cross

# Each tag alone, none, and all. Nothing outside backends/ depends on a tag, so
# linking the small program that lists them proves as much as the library would.
check-tags:
	@set -e; for tags in "" $(BACKEND_TAGS) "$(BACKEND_TAGS)"; do \
	  built=$$($(GO) run -tags "$$tags" ./backends/internal/listtags); \
	  echo "tags [$$tags] build [$$built]"; \
	  test "$$built" = "$$tags"; \
	done

$(ZIG):
	$(PYTHON) -m venv $(CROSS)/venv
	$(CROSS)/venv/bin/pip install --quiet --disable-pip-version-check --target $(CROSS)/ziglang-$(ZIG_VERSION) ziglang==$(ZIG_VERSION)

# Go takes the archiver as one word.
$(CROSS)/zig-ar: $(ZIG)
	printf '#!/bin/sh\nexec "%s" ar "$$@"\n' "$(ZIG)" > $@
	chmod +x $@

# The result is not run. Linking a macOS dylib needs Apple's SDK; an archive does not.
check-cross: $(CROSS)/zig-ar
	ZIG_GLOBAL_CACHE_DIR=$(CROSS)/cache ZIG_LOCAL_CACHE_DIR=$(CROSS)/cache CGO_ENABLED=1 GOARCH=arm64 \
	  GOOS=darwin CC="$(ZIG) cc -target aarch64-macos" \
	  $(GO) build -tags metal -buildmode=c-archive -ldflags "-w -extar $(CROSS)/zig-ar" \
	  -o $(CROSS)/darwin-arm64/libarrowdev.a ./export
