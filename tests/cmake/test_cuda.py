"""cmake/cuda.cmake chooses what to compile for."""

import os
import subprocess

import pytest
from kernelwright_build import resources


@pytest.mark.parametrize(
    ("wanted", "present", "chosen"),
    [
        ("", "", "sm_80;compute_80"),
        ("", "7.5", "sm_75;compute_80"),
        ("native", "7.0 7.5 9.0 12.0", "sm_75;sm_90a;sm_120;compute_80"),
        ("75-virtual", "9.0", "compute_75"),
        ("75-virtual;90", "", "compute_75;sm_90a;compute_80"),
        ("70", "", '"70" is not 75 or later'),
    ],
)
def test_architectures_are_those_asked_for_or_present(tmp_path, wanted, present, chosen):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '%s\\n' {present}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    (tmp_path / "choose.cmake").write_text(
        f'cmake_minimum_required(VERSION 3.26)\ninclude("{resources.CMAKE}/cuda.cmake")\n'
        '_kernelwright_cuda_architectures(nvcc chosen)\nmessage("${chosen}")\n'
    )
    command = ["cmake", f"-DCMAKE_CUDA_ARCHITECTURES={wanted}", "-P", tmp_path / "choose.cmake"]
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDAARCHS": ""}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert chosen in done.stderr if done.returncode else done.stderr.strip() == chosen
