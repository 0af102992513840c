# The Python package. PyTorch's tests run where the environment has it: make test-python VENV=path.
.PHONY: test-python lint-python wheel

PYTEST = PYTHONPATH=$(CURDIR)/python ARROWDEV_LIBRARY=$(abspath $(LIBRARY)) $(VENV_PYTHON) -m pytest

test-python: $(LIBRARY) $(FAKE_CUDA) $(VENV_READY)
	ARROWDEV_CUDA_DRIVER=$(abspath $(FAKE_CUDA)) $(PYTEST) -q $(if $(ONLY),-k '$(ONLY)')

lint-python: $(VENV_READY)
	$(VENV_PYTHON) -m ruff check .
	$(VENV_PYTHON) -m ruff format --check --quiet $$(git ls-files '*.py')
	$(VENV_PYTHON) -m mypy python/arrowdev $(wildcard bench/*.py bench/gpu/*.py)

wheel: $(VENV_READY)
	$(VENV_PYTHON) -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .
