name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux, runner: ubuntu-latest }
          - { platform: macos, runner: macos-15 }
          - { platform: ios, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install the HIP compiler
        if: matrix.platform == 'linux'
        run: |
          "$CONDA/bin/conda" create -q -y -p "$RUNNER_TEMP/clang" --override-channels -c conda-forge \
            clang-20=20.1.8 lld=20.1.8 llvm-tools=20.1.8 rocm-device-libs=6.4.3
          echo "ROCM_CLANG=$RUNNER_TEMP/clang" >> "$GITHUB_ENV"
      - name: Install CMake 4
        if: matrix.platform == 'ios'
        run: python -m pip install "cmake>=4" ninja
      - run: python -m pip install "cibuildwheel>=3"
      - run: python -m cibuildwheel --platform ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.platform }}
          path: wheelhouse/*.whl
