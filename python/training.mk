# The loader and the pool on the newest and the oldest PyTorch that they support. They need
# micromamba, or TRAINING_ENV=path and OLDEST_TORCH_ENV=path.
.PHONY: test-training test-oldest-torch

TRAINING_ENV ?= build/training
OLDEST_TORCH_ENV ?= build/oldest-torch
# These start Python dozens of times, so they keep their bytecode whatever the environment says.
TRAINING_PYTEST = PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=$(CURDIR)/build/pycache \
  ARROWDEV_CUDA_DRIVER=$(abspath $(FAKE_CUDA)) $(PYTEST_ENVIRONMENT) \
  $(1)/bin/python -m pytest -q -m 'not slow' $(if $(ONLY),-k '$(ONLY)')

# Only PyPI has the newest PyTorch, and that build brings gigabytes of CUDA libraries.
build/training/ready: python/training.mk requirements-dev.txt
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge python=3.14 pip
	$(@D)/bin/pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile \
	  --no-cache-dir --constraint requirements-dev.txt torch==2.16.0 torchvision==0.29.2 torchdata \
	  accelerate==1.16.0 datasets==5.2.0 gevent==26.9.0 jax==0.12.2 lightning==2.6.6 loky==3.7.0 \
	  numpy polars pytest tensordict==0.16.1 timm==1.0.32 transformers==5.27.1 webdataset==1.0.2
	touch $@

# PyTorch Geometric is tested here, since none of its releases imports with the newest PyTorch.
build/oldest-torch/ready: python/training.mk
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge \
	  python=3.10 pip pytorch-cpu=2.3.0 numpy pytest
	$(@D)/bin/pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile \
	  torch-geometric==2.6.1
	touch $@

# Other libraries' loaders, every start method, more seeds, and Hugging Face's objects. A process
# has one fork server, so the tests that preload it with different modules run apart.
test-training: $(LIBRARY) $(FAKE_CUDA) python-module \
		$(if $(filter build/training,$(TRAINING_ENV)),build/training/ready)
	ARROWDEV_SEEDS=9 ARROWDEV_START_METHOD=forkserver $(call TRAINING_PYTEST,$(TRAINING_ENV)) \
	  python/tests/test_loader.py python/tests/slow_training.py
	ARROWDEV_SEEDS=6 $(call TRAINING_PYTEST,$(TRAINING_ENV)) \
	  python/tests/test_loader.py python/tests/test_executor.py
	$(call TRAINING_PYTEST,$(TRAINING_ENV)) python/tests/slow_frameworks.py python/tests/slow_objects.py \
	  python/tests/test_objects.py::test_a_tensor_dict_keeps_its_type_or_moves_its_tensors

test-oldest-torch: $(LIBRARY) $(FAKE_CUDA) python-module \
		$(if $(filter build/oldest-torch,$(OLDEST_TORCH_ENV)),build/oldest-torch/ready)
	ARROWDEV_SEEDS=9 $(call TRAINING_PYTEST,$(OLDEST_TORCH_ENV)) python/tests/test_loader.py \
	  python/tests/slow_frameworks.py::test_pytorch_geometric_collates_into_the_channel \
	  python/tests/test_executor.py::test_a_tensor_that_was_shared_stays_shared_and_no_other_becomes_so
