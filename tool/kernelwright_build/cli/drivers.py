"""Asks the GPU drivers themselves, with no package built: which devices, and how fast a copy."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_int, c_size_t, c_void_p
from dataclasses import dataclass, field
from typing import Any


class DriverError(OSError):
    pass


@dataclass(frozen=True)
class Survey:
    driver: str | None = None
    devices: list[str] = field(default_factory=list)
    advice: str | None = None  # why there is no device


@dataclass(frozen=True)
class Copy:
    """The device's own copy from one buffer to another."""

    start: Callable[[], object]
    wait: Callable[[], object]


class _Driver:
    """CUDA's driver or HIP's runtime. Each of their functions returns 0 for success."""

    def __init__(self, prefix: str, candidates: Sequence[str]) -> None:
        self._prefix = prefix
        for candidate in candidates:
            try:
                self._library = ctypes.CDLL(candidate)
                return
            except OSError:
                continue
        raise DriverError(f"{candidates[0]} was not found")

    def __call__(self, name: str, *arguments: Any) -> None:
        if not hasattr(self._library, self._prefix + name):
            raise DriverError(f"the driver lacks {self._prefix}{name}")
        if status := getattr(self._library, self._prefix + name)(*arguments):
            raise DriverError(f"{self._prefix}{name} failed with error {status}")

    def integer(self, name: str, *arguments: Any) -> int:
        result = c_int()
        self(name, byref(result), *arguments)
        return result.value

    def device_names(self, count_function: str) -> list[str]:
        self("Init", 0)
        names = []
        for index in range(self.integer(count_function)):
            name = ctypes.create_string_buffer(256)
            self("DeviceGetName", name, len(name), self.integer("DeviceGet", index))
            names.append(name.value.decode(errors="replace"))
        return names


def _cuda() -> _Driver:
    return _Driver("cu", ["libcuda.so.1"])


def _hip() -> _Driver:
    """In the order of csrc/hip/driver.cpp, so that a package in this process has the same copy."""
    names = [f"libamdhip64.so.{major}" for major in (7, 6)]
    packaged = ["torch/lib/libamdhip64.so", *(f"_rocm_sdk_core/lib/{name}" for name in names)]
    paths = [f"{folder}/{copy}" for folder in sys.path if folder for copy in packaged]
    rocm = os.environ.get("ROCM_PATH") or "/opt/rocm"
    installed = [f"{rocm}/lib/{name}" for name in names]
    return _Driver("hip", [*filter(os.path.exists, paths), *names, *installed])


def survey(backend: str) -> Survey:
    """A backend's driver and devices on this machine."""
    if backend == "cpu":
        return Survey("none needed", [f"{os.uname().machine}, {cores()} cores"])
    if backend == "metal":
        return _survey_metal()
    found = None
    try:
        if backend == "cuda":
            driver, count = _cuda(), "DeviceGetCount"
            version = driver.integer("DriverGetVersion")
            found = f"CUDA {version // 1000}.{version % 1000 // 10}"
        else:
            driver, count = _hip(), "GetDeviceCount"
            version = driver.integer("RuntimeGetVersion")
            found = f"HIP {version // 10**7}.{version // 10**5 % 100}"
        devices = driver.device_names(count)
    except DriverError as error:
        install = "NVIDIA's driver" if backend == "cuda" else "ROCm 6 or 7"
        advice = "the driver sees no GPU" if found else f"if there is such a GPU, install {install}"
        return Survey(found, advice=f"{error}: {advice}")
    return Survey(found, devices, None if devices else "the driver sees no GPU")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _survey_metal() -> Survey:
    if sys.platform != "darwin":
        return Survey(advice="Metal needs macOS or iOS")
    # There is no default device unless CoreGraphics is loaded.
    ctypes.CDLL("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics")
    metal = ctypes.CDLL("/System/Library/Frameworks/Metal.framework/Metal")
    metal.MTLCreateSystemDefaultDevice.restype = c_void_p
    if metal.MTLCreateSystemDefaultDevice():
        return Survey("Metal", ["the system's default GPU"])
    return Survey("Metal", advice="Metal has no default device here")


@contextmanager
def device_copy(backend: str, index: int, size: int) -> Iterator[Copy]:
    """A copy of `size` bytes on a CUDA or HIP device."""
    with ExitStack() as undo:
        if backend == "cuda":
            driver, context = _cuda(), c_void_p()
            allocate, free, wait = "MemAlloc_v2", "MemFree_v2", "CtxSynchronize"
            copy = "MemcpyDtoD_v2"
            driver("Init", 0)
            driver("DevicePrimaryCtxRetain", byref(context), driver.integer("DeviceGet", index))
            driver("CtxPushCurrent_v2", context)
            undo.callback(driver, "CtxPopCurrent_v2", byref(c_void_p()))
        else:
            driver = _hip()
            allocate, free, wait, copy = "Malloc", "Free", "DeviceSynchronize", "MemcpyDtoD"
            undo.callback(driver, "SetDevice", driver.integer("GetDevice"))
            driver("SetDevice", index)
        buffers = c_void_p(), c_void_p()
        for buffer in buffers:
            driver(allocate, byref(buffer), c_size_t(size))
            undo.callback(driver, free, buffer)
        yield Copy(lambda: driver(copy, *buffers, c_size_t(size)), lambda: driver(wait))
