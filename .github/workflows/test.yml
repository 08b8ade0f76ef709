name: Test

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  everything:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install what needs root
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends g++-aarch64-linux-gnu qemu-user-static wine wine64
      - run: .ci/run

  wheels:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: |
          python -m pip install -r requirements/build.txt -r requirements/cuda.txt -r requirements/release.txt
          export KERNELWRIGHT_TOOLCHAINS=$RUNNER_TEMP
          source .ci/clang.sh
          make release VENV=
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl

  test-wheels:
    needs: wheels
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v4
        with:
          name: wheels
          path: dist
      - run: |
          python -m pip install numpy
          python -m pip install --no-index --find-links dist kernelwright
          python examples/demo.py
      - run: |
          python -m pip install hypothesis jinja2 ml_dtypes pytest
          python -m pytest tests/templates/ops/test_declared.py

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # Ninja goes on after an error, so that one run shows all that Apple's compiler refuses.
      - run: python -m pip install -v . -Ccmake.define.KERNELWRIGHT_METAL=ON -Cbuild.tool-args=-k0
      - run: python examples/demo.py
      - run: |
          python -m pip install hypothesis jinja2 ml_dtypes pytest
          python -m pytest tests/templates/ops/test_declared.py
