.PHONY: test-arena-model test-arena-portable soak

# Needs Spin.
test-arena-model:
	CC="$(CC)" arena/model/check.sh

# The form of the arena that macOS uses, run here and vetted for the other systems.
test-arena-portable:
	$(GO) test -tags portable ./arena/...
	GOOS=darwin GOARCH=arm64 $(GO) vet ./arena/...
	GOOS=linux GOARCH=arm64 $(GO) vet ./arena/...

SOAK_UNITS ?= 10000000
SOAK_KILLS ?= 1000
# These are for each of a growing arena's three runs: one reader, a work queue and a broadcast.
SOAK_GROWTH_UNITS ?= 100000
SOAK_GROWTH_KILLS ?= 300

SOAK_EPOCHS ?= 2000

.PHONY: soak-loader
soak-loader: $(LIBRARY) $(VENV_READY) python-module
	$(if $(shell $(VENV_PYTHON) -c 'import torch' 2>/dev/null && echo found),\
	  PYTHONPATH=$(CURDIR)/python ARROWDEV_LIBRARY=$(abspath $(LIBRARY)) $(VENV_PYTHON) python/tests/soak_loader.py $(SOAK_EPOCHS),\
	  @echo 'The loader is skipped, since PyTorch is not installed; give VENV=path')

soak: soak-loader
	$(MAKE) conformance VARIANTS=shared
	build/suite/conformance-shared --worker soak $(SOAK_UNITS) $(SOAK_KILLS)
	build/suite/conformance-shared --worker soak_growth $(SOAK_GROWTH_UNITS) $(SOAK_GROWTH_KILLS)

# The suite's arena and host cases against a library built with Go's full pointer checks.
.PHONY: test-cgocheck
test-cgocheck:
	$(MAKE) conformance VARIANTS=shared
	GOEXPERIMENT=cgocheck2 cmake/go-build.sh shared build/cgocheck '$(TAGS)'
	LD_LIBRARY_PATH=$(CURDIR)/build/cgocheck build/suite/conformance-shared arena_contract array_ host_process
