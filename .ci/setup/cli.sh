# For the tests of releases: their own tools, cibuildwheel, actionlint and two compiler caches.
python -c 'import auditwheel, cibuildwheel, rattler, ziglang' 2>/dev/null ||
  pip install -q -r requirements/release.txt cibuildwheel
release_prefix=$KERNELWRIGHT_TOOLCHAINS/release-tools
if [ ! -x "$release_prefix/bin/actionlint" ]; then
  micromamba create -q -y -p "$release_prefix" -c conda-forge actionlint ccache sccache shellcheck
fi
export PATH=$PATH:$release_prefix/bin
