# The oldest JAX that ops can be traced by, for tests that put it ahead of the installed one.
export KERNELWRIGHT_TEST_OLDEST_JAX=$KERNELWRIGHT_TOOLCHAINS/jax-0.6.0-$(python -c 'import sys; print(sys.implementation.cache_tag)')
if [ ! -d "$KERNELWRIGHT_TEST_OLDEST_JAX/jaxlib" ]; then
  python -m pip install -q --no-deps --target "$KERNELWRIGHT_TEST_OLDEST_JAX" jax==0.6.0 jaxlib==0.6.0
fi
