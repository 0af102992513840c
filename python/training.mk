# The loader under torchrun, Lightning, Accelerate and every start method, and its other tests again,
# on a newer PyTorch than `make test` has in CI. Its comparisons, and the process pool's, get more
# seeds here, and Hugging Face's objects and TensorDict are sent. It needs micromamba, or TRAINING_ENV=path.
.PHONY: test-training

TRAINING_ENV ?= build/training

# PyPI's PyTorch brings gigabytes of CUDA libraries; conda-forge has a build for the CPU alone.
build/training/ready: python/training.mk requirements-dev.txt
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge \
	  python=3.13 pip pytorch-cpu=2.14.1
	$(@D)/bin/pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile \
	  --constraint requirements-dev.txt accelerate==1.16.0 lightning==2.6.6 numpy pytest \
	  datasets==5.2.0 tensordict==0.16.1 transformers==5.27.1
	touch $@

test-training: $(LIBRARY) $(FAKE_CUDA) python-module \
		$(if $(filter build/training,$(TRAINING_ENV)),build/training/ready)
	ARROWDEV_SEEDS=10 ARROWDEV_CUDA_DRIVER=$(abspath $(FAKE_CUDA)) $(PYTEST_ENVIRONMENT) \
	  $(TRAINING_ENV)/bin/python -m pytest -q $(if $(ONLY),-k '$(ONLY)') \
	  python/tests/test_loader.py python/tests/slow_training.py python/tests/slow_objects.py \
	  python/tests/test_objects.py::test_a_tensor_dict_keeps_its_type_or_moves_its_tensors \
	  python/tests/test_executor.py::test_random_work_has_the_standard_outcomes
