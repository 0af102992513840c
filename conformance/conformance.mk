.PHONY: test-sanitized survey-producers test-packaging test-dist check-nanoarrow-header record-abi

# The sanitized suite against a library whose own Go and C code is instrumented too.
test-sanitized: build/sanitized/libarrowdev.so $(VENV_READY)
	$(MAKE) conformance VARIANTS=sanitized
	LD_LIBRARY_PATH="$(CURDIR)/build/sanitized" $(CTEST) --label-regex sanitized

build/sanitized/libarrowdev.so: $(GO_SOURCES)
	GOFLAGS=-asan CGO_CFLAGS='-O1 -g -fsanitize=undefined -fno-sanitize-recover=all' \
	  CGO_LDFLAGS=-fsanitize=undefined cmake/go-build.sh shared $(@D) '$(TAGS)'

test-packaging: all $(CMAKE_READY)
	conformance/packaging/run.sh

# The README's Python needs PyTorch: make test-dist VENV=path.
test-dist: dist build/readme.c $(VENV_READY) $(CMAKE_READY)
	conformance/packaging/dist.sh $(VERSION) $(GLIBC) $(VENV_PYTHON) $(call dist_cc,x86_64)

# Only for a release: from then on, all that it records is a promise.
record-abi:
	mkdir -p abi/baseline/$(VERSION)
	$(PYTHON) -B conformance/checks/baseline.py record include/arrowdev.h abi/baseline/$(VERSION)

# nanoarrow's headers come only with its sources, which pip compiles just to read their metadata.
NANOARROW_VERSION := $(shell sed -n 's/^nanoarrow==//p' requirements-dev.txt)
NANOARROW := build/nanoarrow-$(NANOARROW_VERSION)
NANOARROW_INCLUDE := $(NANOARROW)/subprojects/arrow-nanoarrow/src

$(NANOARROW).tar.gz: | $(VENV_READY)
	CFLAGS=-O0 $(VENV_PYTHON) -m pip download --quiet --disable-pip-version-check --no-deps \
	  --no-binary nanoarrow --dest build nanoarrow==$(NANOARROW_VERSION)

$(NANOARROW_INCLUDE)/nanoarrow/nanoarrow_config.h: $(NANOARROW).tar.gz
	tar -xf $< -C build
	sed 's/@NANOARROW_NAMESPACE_DEFINE@//; s/@[A-Z_]*@/0/' $@.in > $@

check-nanoarrow-header: $(NANOARROW_INCLUDE)/nanoarrow/nanoarrow_config.h
	conformance/checks/headers.sh include $(NANOARROW_INCLUDE) nanoarrow/nanoarrow.h nanoarrow/nanoarrow_device.h

# With MALLOC_PERTURB_, what a producer leaves unwritten in a fresh struct is never zero by luck.
survey-producers: $(LIBRARY) $(VENV_READY)
	MALLOC_PERTURB_=90 PYTHONPATH=python ARROWDEV_LIBRARY=$(LIBRARY) $(VENV_PYTHON) conformance/survey.py ../shared/arrow-gold
