name: Wheels

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # Prints the build's requirements, from pyproject.toml.
  REQUIREMENTS: >-
    import tomllib;
    print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")

jobs:
  linux-and-windows:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install the tool and its compilers
        run: |
          python -c "$REQUIREMENTS" | sed 's/^kernelwright-build/&[cross,cuda]/' > "$RUNNER_TEMP/tool.txt"
          python -m pip install -r "$RUNNER_TEMP/tool.txt"
          "$CONDA/bin/conda" create -q -y -p "$RUNNER_TEMP/clang" --override-channels -c conda-forge \
            clang-20=20.1.8 lld=20.1.8 rocm-device-libs=6.4.3
      - run: PATH=$PATH:$RUNNER_TEMP/clang/bin kernelwright build --backends cuda,hip --platforms all --pythons all
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-linux-and-windows
          path: dist/*.whl

  apple:
    strategy:
      fail-fast: false
      matrix:
        platform: [macos, ios]
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install "cibuildwheel>=3" "cmake>=4" ninja
      - run: python -m cibuildwheel --platform ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.platform }}
          path: wheelhouse/*.whl

  test:
    needs: [linux-and-windows, apple]
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Install the tool, and this system's wheel
        run: |
          python -c "$REQUIREMENTS" > "$RUNNER_TEMP/tool.txt"
          python -m pip install -r "$RUNNER_TEMP/tool.txt" pytest
          name=$(python -c 'import tomllib; print(tomllib.load(open("pyproject.toml", "rb"))["project"]["name"], end="")')
          python -m pip install --no-index --find-links dist "$name"
      - run: pytest -ra
