# Pythons for Windows and for aarch64, with Wine to run the first; sim.sh has qemu. NumPy 2 calls
# functions that Wine 8 lacks.
if ! command -v wine >/dev/null; then
  apt-get update -qq
  apt-get install -qq -y --no-install-recommends wine wine64 >/dev/null
fi
foreign_python() { # conda's subdir, pip's platform, and where packages go
  local prefix=$KERNELWRIGHT_TOOLCHAINS/python-$1
  [ -d "$prefix/$3/numpy" ] && return
  CONDA_OVERRIDE_GLIBC=2.28 micromamba create -q -y -p "$prefix" --platform "$1" -c conda-forge python=3.12
  python -m pip install -q --only-binary=:all: --platform "$2" --python-version 3.12 \
    --target "$prefix/$3" numpy==1.26.4 'ml_dtypes==0.5.*' jinja2
}
foreign_python win-64 win_amd64 Lib/site-packages
foreign_python linux-aarch64 manylinux2014_aarch64 lib/python3.12/site-packages
export KERNELWRIGHT_TEST_WINDOWS_PYTHON=$KERNELWRIGHT_TOOLCHAINS/python-win-64/python.exe
export KERNELWRIGHT_TEST_AARCH64_PYTHON=$KERNELWRIGHT_TOOLCHAINS/python-linux-aarch64/bin/python3.12
