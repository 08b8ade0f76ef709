"""PyTorch's tensors on the CPU, and what a tensor may mean besides its memory."""

import kernelwright as kw
import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("torch")  # one import of it is enough


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_results_are_ordinary_tensors(torch, dtype):
    a, b = torch.randn(2, 5, 7).to(getattr(torch, dtype))
    result = kw.add(a.T, b[:, 0])
    assert type(result) is torch.Tensor
    torch.testing.assert_close(result, a.T + b[:, 0], rtol=0, atol=0, check_stride=True)
    assert result.resize_(1000).shape == (1000,)


def test_results_may_differ_in_shape_and_dtype(torch):
    x = torch.ones(3, 4)
    torch.testing.assert_close(kw.sum(x), torch.tensor(12.0))
    torch.testing.assert_close(kw.cast(x, torch.bfloat16), x.bfloat16())
    assert kw.relu(x[:0]).shape == (0, 4)


def test_libraries_mix_and_the_first_decides(torch):
    tensor, array = torch.ones(3), np.ones(3, np.float32)
    assert (type(kw.add(tensor, array)), type(kw.add(array, tensor))) == (torch.Tensor, np.ndarray)
    assert kw.add(tensor, tensor, out=array) is array
    assert array.tolist() == [2, 2, 2]


def test_an_array_and_a_tensor_share_memory_through_dlpack(torch):
    tensor = torch.zeros(4, dtype=torch.bfloat16)
    torch.from_dlpack(kw.asarray(tensor, device="cpu")[1::2]).fill_(1)
    assert tensor.tolist() == [0, 1, 0, 1]


def test_an_array_keeps_the_memory_of_a_tensor_that_is_given_other_memory(torch):
    from torch.multiprocessing.reductions import StorageWeakRef

    layer = torch.nn.LayerNorm(5).requires_grad_(False)
    array = kw.asarray(layer.weight, device="cpu")
    memory = StorageWeakRef(layer.weight.untyped_storage())
    layer.half()
    assert not memory.expired()
    assert array.numpy().tolist() == [1] * 5
    del array
    assert memory.expired()


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_dual_tensor_is_refused(torch):
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(TypeError, match="dual"):
        kw.relu(forward.make_dual(torch.ones(3), torch.ones(3)))


def test_tensors_that_are_not_plain_memory_are_refused(torch):
    from torch._subclasses.fake_tensor import FakeTensorMode

    x = torch.ones(2, 3)
    negated = torch.complex(x, x).conj().imag
    for tensor in (negated, x.to_sparse(), x.to("meta"), FakeTensorMode().from_tensor(x), x.bool()):
        with pytest.raises(TypeError, match=r"relu.* x "):
            kw.relu(tensor)
    with pytest.raises(TypeError, match=r"relu.* x "):
        torch.vmap(kw.relu)(x)


def test_an_expanded_tensor_is_no_out(torch):
    with pytest.raises(ValueError, match="out overlaps itself"):
        kw.relu(torch.ones(2, 3), out=torch.ones(3).expand(2, 3))
