"""Other libraries' arrays. Metal has no streams to share, so each side waits for the other."""

import numpy as np
import pytest
from fakes.metal_system import fake_system

pytestmark = pytest.mark.xdist_group("fake_metal")


@pytest.mark.parametrize("offset_in_data", [False, True], ids=["capsule", "exchange table"])
def test_an_op_on_mps_tensors_waits_for_pytorch_and_is_done_when_it_returns(offset_in_data):
    """PyTorch's exchange table adds a tensor's offset to the address of the MTLBuffer object."""

    def check(kw, driver, offset_in_data):
        from fakes.metal_libraries import Buffers, torch_on_mps

        tensor, pending = torch_on_mps(Buffers(driver), offset_in_data)
        x = tensor(np.arange(12).reshape(3, 4))
        pending.append(lambda: x.mul_(2))
        assert kw.add(x[1:, 1:3], 1).tolist() == [[11, 13], [19, 21]]
        kw.add(x[0], x[1], out=x[2])
        assert x[2].tolist() == [8, 12, 16, 20]
        with pytest.raises(ValueError, match="overlaps"):
            kw.exp(x[:2], out=x[1:])
        assert kw.sum(tensor(np.ones(70_000))[3:]).item() == 69_997  # in two launches
        pending.append(lambda: x.fill_(5))
        assert (kw.asarray(x[1]).numpy() == 5).all()

    fake_system("macosx").run(check, offset_in_data)


def test_an_op_on_mlx_arrays_gives_an_mlx_array_that_is_ready():
    def check(kw, driver):
        from fakes.metal_libraries import Buffers, mlx

        buffers = Buffers(driver)
        mx = mlx(buffers)
        x = mx.array(lambda: buffers.holding(np.arange(9, dtype="f4"))[3::2])
        y = kw.add(x, kw.asarray(np.ones(3, "f4")))
        assert type(y) is mx.array
        assert y.evaluate().tolist() == [4, 6, 8]
        twice = kw.add(y, y)
        assert twice.evaluate().tolist() == [8, 12, 16]
        with pytest.raises(ValueError, match="out is read-only"):
            kw.exp(x, out=y)
        with pytest.raises(kw.NotCovered):
            kw.exp(mx.array(lambda: buffers.holding(np.zeros(2))))

    fake_system("macosx").run(check)


def test_a_library_that_is_too_old_for_metal_is_told_which_version_it_takes():
    def check(kw, driver):
        import torch
        from fakes.metal_libraries import Buffers, mlx, torch_on_mps

        buffers = Buffers(driver)
        mx = mlx(buffers)
        del mx.from_dlpack
        mx.array.__dlpack__ = lambda self: None  # as it was, with no keywords
        with pytest.raises(TypeError, match=r"x cannot be shared.*MLX 0\.32 or later"):
            kw.exp(mx.array(None))

        def cannot_pack(tensor):
            raise RuntimeError("Cannot pack tensors on mps:0")

        x = torch_on_mps(buffers, offset_in_data=True)[0]([1, 2])
        torch.Tensor.is_mps = True
        assert kw.add(x, 1).tolist() == [2, 3]
        for version, export in [("2.9.1", torch._C._to_dlpack), ("2.8.0", cannot_pack)]:
            torch.__version__, torch._C._to_dlpack = version, export
            with pytest.raises(TypeError, match=rf"x is on mps.*PyTorch 2\.10 or later.*{version}"):
                kw.exp(x)
        with pytest.raises(BufferError, match=r"PyTorch 2\.10 or later"):
            torch.from_dlpack(kw.empty(4, "f32")[1:])

    fake_system("macosx").run(check)


def test_an_exported_array_is_ready_and_its_memory_is_not_used_again():
    """The other library may drop it while its own queue still reads it."""

    def check(kw, driver):
        from fakes.metal_libraries import Buffers, mlx

        x = kw.asarray(np.arange(8, dtype="f4"))
        taken = mlx(Buffers(driver)).from_dlpack(kw.add(x, 1)[5:])
        assert taken.evaluate().tolist() == [6, 7, 8]
        del taken
        allocations = driver.calls()["newBufferWithLength:options:"]
        kw.add(x, 1)
        assert driver.calls()["newBufferWithLength:options:"] == allocations + 1

    fake_system("macosx").run(check)


def test_an_adopted_array_is_held_and_ordered_until_its_work_is_done():
    def check(kw, driver):
        import weakref

        from fakes.metal_libraries import Buffers, mlx

        buffers = Buffers(driver)
        values = [buffers.holding(np.ones(4, "f4"))]
        held = weakref.ref(values[0])
        x = kw.asarray(mlx(buffers).array(values.pop))
        total = kw.add(x, 0)
        for _ in range(40):  # past one command buffer, on a buffer that Metal does not track
            total = kw.add(total, x)
        del x
        assert held() is not None
        assert (total.numpy() == 41).all()
        assert held() is None

    fake_system("macosx").run(check)


def test_a_private_buffer_reaches_the_host_by_a_copy_on_the_gpu():
    def check(kw, driver):
        from fakes.metal_libraries import Buffers, mlx

        buffers = Buffers(driver, is_private=True)
        values = buffers.holding(np.arange(8, dtype="f2"))
        x = kw.asarray(mlx(buffers).array(lambda: values))
        kw.copy(x)
        assert x[1:4].numpy().tolist() == [1, 2, 3]
        assert x[::-3].numpy().tolist() == [7, 4, 1]
        driver.fail("blitCommandEncoder", 1)
        with pytest.raises(RuntimeError, match="making an encoder"):
            x.numpy()

    fake_system("macosx").run(check)


def test_a_call_that_fails_after_its_first_launch_still_waits():
    """Otherwise the other library could reuse memory that the launch has yet to write."""

    def check(kw, driver):
        from fakes.metal_libraries import Buffers, mlx

        buffers = Buffers(driver)
        x = mlx(buffers).array(lambda: buffers.holding(np.ones(70_000, "f4")))
        driver.fail("computeCommandEncoder", 1, skipped=1)
        with pytest.raises(RuntimeError, match="making an encoder"):
            kw.sum(x)
        assert driver.calls()["commit"] == 1
        assert driver.live()["command_buffer"] == 0

    fake_system("macosx").run(check)
