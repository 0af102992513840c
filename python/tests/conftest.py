import gc
import os

import pytest

import arrowdev
from support import FakeGPU, need, skip


def pytest_configure(config):
    config.addinivalue_line("markers", "exchange: worth running on real devices")
    config.addinivalue_line("markers", "slow: spends many seconds waiting; make test-python-slow")
    config.addinivalue_line("filterwarnings", "error::pytest.PytestUnraisableExceptionWarning")
    config.addinivalue_line("filterwarnings", "ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(autouse=True)
def _nothing_leaks():
    def live():
        counters = arrowdev.stats()
        return counters["live_handles"], counters["live_arrays"]

    handles, arrays = live()
    yield
    if live() != (handles, arrays):
        gc.collect()
        arrowdev.drain(timeout=60)
    assert live()[0] <= handles
    assert live()[1] <= arrays


def device_kinds():
    """The kinds that are present, and those that CI counts on."""
    present = {str(found).partition(":")[0] for found in arrowdev.devices()}
    return sorted(
        present | {"opencl", "vulkan"} | {k + "_host" for k in present & {"cuda", "rocm"}}
    )


@pytest.fixture(params=device_kinds())
def device(request):
    try:
        return str(arrowdev.device(request.param))
    except arrowdev.DeviceError as error:
        return skip(request.param, str(error))


@pytest.fixture
def fake():
    path = os.environ.get("ARROWDEV_CUDA_DRIVER", "")
    if "fakegpu" not in path or "cuda:0" not in arrowdev.devices():
        skip("fake-cuda", "ARROWDEV_CUDA_DRIVER does not name the fake driver")
    controls = FakeGPU(path)
    yield controls
    controls.settle()
    assert controls.take_misuses() == 0


@pytest.fixture
def torch():
    return need("torch")
