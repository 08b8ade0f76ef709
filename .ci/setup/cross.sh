# A Python for each platform of a cross build, with Wine for Windows's; sim.sh has qemu. NumPy 2
# calls functions that Wine 8 lacks.
if ! command -v wine >/dev/null; then
  apt-get update -qq
  apt-get install -qq -y --no-install-recommends wine wine64 >/dev/null
fi
export KERNELWRIGHT_TEST_PYTHONS=$KERNELWRIGHT_TOOLCHAINS/pythons
cross_python() { # the platform, conda's name for it, and where its packages go
  local prefix=$KERNELWRIGHT_TEST_PYTHONS/$1
  [ -d "$prefix/$3/numpy" ] && return
  CONDA_OVERRIDE_GLIBC=2.28 micromamba create -q -y -p "$prefix" --platform "$2" -c conda-forge python=3.12
  python -m pip install -q --no-warn-conflicts --only-binary=:all: --python-version 3.12 \
    --platform "$1" --platform "${1/_2_28/2014}" --target "$prefix/$3" \
    numpy==1.26.4 'ml_dtypes==0.5.*' jinja2 pytest colorama
}
cross_python win_amd64 win-64 Lib/site-packages
cross_python manylinux_2_28_aarch64 linux-aarch64 lib/python3.12/site-packages
if [[ ${KERNELWRIGHT_TEST_FULL:-} == 1 ]]; then
  cross_python manylinux_2_28_x86_64 linux-64 lib/python3.12/site-packages
fi
