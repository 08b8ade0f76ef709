# For the tests of releases: auditwheel, cibuildwheel, two compiler caches and a second Python.
python -c 'import auditwheel, cibuildwheel' 2>/dev/null ||
  pip install -q -r requirements/release.txt cibuildwheel
release_prefix=$KERNELWRIGHT_TOOLCHAINS/release
if [ ! -x "$release_prefix/bin/sccache" ]; then
  micromamba create -q -y -p "$release_prefix" -c conda-forge ccache sccache python=3.13
fi
# Last on the path, so that this Python is found only by its version.
export PATH=$PATH:$release_prefix/bin
