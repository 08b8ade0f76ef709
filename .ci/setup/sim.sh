# A cross compiler and an emulator, to run the block executor's aarch64 assembly.
if ! command -v aarch64-linux-gnu-g++ >/dev/null || ! command -v qemu-aarch64-static >/dev/null; then
  apt-get update -qq
  apt-get install -qq -y --no-install-recommends g++-aarch64-linux-gnu qemu-user-static >/dev/null
fi
# What the simulator compiles is kept with the build, and goes with `make clean`.
export KERNELWRIGHT_SIM_CACHE=$PWD/build/tests/simulator-cache
