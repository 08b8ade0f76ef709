"""The array libraries, for tests that need them."""

import importlib

import kernelwright as kw
import pytest
from harness import prerequisites


def _import_torch():
    try:
        return importlib.import_module("torch")
    except ImportError:
        prerequisites.missing("PyTorch is not installed")


@pytest.fixture
def torch():
    return _import_torch()


@pytest.fixture
def cuda():
    if not kw.backends()["cuda"].available:
        pytest.skip("there is no NVIDIA GPU")


@pytest.fixture
def cuda_torch(cuda):
    torch = _import_torch()
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def torch_device(request, torch):
    if request.param == "cuda":
        request.getfixturevalue("cuda_torch")
    return request.param
