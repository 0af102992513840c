# A folder to copy to a GPU machine, which needs no Go, no compiler and no network.
BUNDLE := build/gpu-bundle
BUNDLE_LIMIT_KIB := 65536
# What pytest needs only on Python 3.10, which the other machine may have. They are pure Python.
PYTEST_ON_3_10 := exceptiongroup==1.3.0 tomli==2.0.2

.PHONY: gpu-bundle test-gpu-bundle
gpu-bundle: conformance build/bench-gpu python-module
	rm -rf $(BUNDLE)
	mkdir -p $(BUNDLE)/bench $(BUNDLE)/fakegpu $(BUNDLE)/python/tests
	cp -L conformance/bundle/run LICENSE $(NOTICES) $(LIBRARY).$(ABI_MAJOR) $(COMMAND) build/bench-gpu build/suite/demo $(BUNDLE)
	cp build/suite/conformance-shared $(BUNDLE)/conformance
	cp build/suite/fakegpu/libcuda.so.1 build/suite/fakegpu/libamdhip64.so.7 $(BUNDLE)/fakegpu
	for file in build/suite/vulkan/*.so build/suite/vulkan/*.spv; do \
	  if [ -f $$file ]; then install -D -t $(BUNDLE)/vulkan $$file; fi; \
	done
	cp bench/gpu/*.py $(BUNDLE)/bench
	cp -R python/arrowdev $(BUNDLE)/python
	@test -f $(BUNDLE)/python/arrowdev/_native.abi3.so || \
	  { echo "only a module built with Python 3.11 or later loads in other versions; set MODULE_PYTHON"; false; }
	cp $(patsubst %,python/tests/%.py,conftest support loading cuda_stand_in test_devices test_frameworks test_gpu test_torch_gpu) $(BUNDLE)/python/tests
	cp pyproject.toml $(BUNDLE)
	if [ -d ../shared/arrow-gold ]; then mkdir $(BUNDLE)/shared && cp -RL ../shared/arrow-gold $(BUNDLE)/shared; fi
	$(PYTHON) -m venv build/tools/pip
	build/tools/pip/bin/pip install --quiet --disable-pip-version-check --no-compile --target $(BUNDLE)/pytest \
	  $$(grep '^pytest==' requirements-dev.txt) $(PYTEST_ON_3_10)
	chmod -R u+w $(BUNDLE)
	find $(BUNDLE) -name __pycache__ -prune -exec rm -r {} +
	echo "$(VERSION) $$(git describe --always --dirty 2>/dev/null)" > $(BUNDLE)/VERSION
	@size=$$(du -sk $(BUNDLE) | cut -f1); echo "$(BUNDLE): $$size KiB"; test $$size -lt $(BUNDLE_LIMIT_KIB)

# Runs a copy, away from the checkout, on a real OpenCL driver and on the fake CUDA one.
test-gpu-bundle: gpu-bundle $(VENV_READY)
	@copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -R $(BUNDLE)/. "$$copy" && cd "$$copy" && \
	  { PYTHON="$(VENV_PYTHON)" ARROWDEV_REQUIRE= ./run --out report --fake cuda:0 opencl:0 || { cat report/*.txt; false; }; }
