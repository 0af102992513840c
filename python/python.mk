# The Python package. PyTorch's tests run where the environment has it: make test-python VENV=path.
.PHONY: python-module test-python test-python-slow test-python-versions lint-python

PYTEST_ENVIRONMENT = PYTHONPATH=$(CURDIR)/python ARROWDEV_LIBRARY=$(abspath $(LIBRARY))
PYTEST = $(PYTEST_ENVIRONMENT) $(VENV_PYTHON) -m pytest

# The compiled module goes beside the package's sources. MODULE_PYTHON chooses whose headers it uses.
MODULE_PYTHON ?= $(if $(wildcard $(VENV_PYTHON)),$(VENV_PYTHON),$(PYTHON))

python-module: build/python-module
build/python-module: $(wildcard python/native/*.*) include/arrowdev.h | build/tags
	CC='$(CC)' $(MODULE_PYTHON) python/native/build.py python/arrowdev -Werror
	touch $@

# Those who use only the library need no Python.
ifneq ($(wildcard $(shell $(MODULE_PYTHON) -c 'import sys, sysconfig; \
	sys.version_info < (3, 10) or print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h),)
all: python-module
endif

test-python: $(LIBRARY) $(FAKE_CUDA) $(VENV_READY) python-module
	ARROWDEV_CUDA_DRIVER=$(abspath $(FAKE_CUDA)) $(PYTEST) -q -m 'not slow' $(if $(ONLY),-k '$(ONLY)')

# These are long, and most only wait.
test-python-slow: $(LIBRARY) $(VENV_READY) python-module
	$(PYTEST) -q -m slow

# The oldest and the newest CPython load the module that is built above. A free-threaded one needs
# its own. Each comes from conda-forge with only NumPy and pyarrow, so the tests of other packages skip.
CONDA_PYTHON_3.10 := python=3.10
CONDA_PYTHON_3.14 := python=3.14
CONDA_PYTHON_3.14t := python-freethreading=3.14
VERSION_TESTS := $(patsubst %,python/tests/test_%.py,arrow channel endings executor lifetimes messages processes readers spdl)

build/python-%/bin/python:
	micromamba create --quiet --yes --prefix $(CURDIR)/build/python-$* --channel conda-forge $(CONDA_PYTHON_$*) pip
	$@ -m pip install --quiet --disable-pip-version-check --root-user-action ignore numpy pyarrow pytest

test-python-versions: test-python-3.10 test-python-3.14 test-python-3.14t
.PRECIOUS: build/python-%/bin/python

test-python-3.%: build/python-3.%/bin/python $(LIBRARY) python-module
	$(if $(filter %t,$*),CC='$(CC)' $< python/native/build.py python/arrowdev -Werror)
	ARROWDEV_REQUIRE= $(PYTEST_ENVIRONMENT) $< -m pytest -q -o faulthandler_exit_on_timeout=true -m 'not slow' $(VERSION_TESTS) $(if $(ONLY),-k '$(ONLY)')

lint-python: $(VENV_READY)
	$(VENV_PYTHON) -m ruff check .
	$(VENV_PYTHON) -m ruff format --check --quiet $$(git ls-files '*.py' '*.pyi')
	$(VENV_PYTHON) -m mypy python/arrowdev python/native/build.py $(wildcard bench/*.py bench/gpu/*.py)
