# clang, which compiles HIP and the simulator's Metal, with ROCm's device libraries and runtime.
clang_prefix=$KERNELWRIGHT_TOOLCHAINS/clang
if [ ! -x "$clang_prefix/bin/clang++-20" ]; then
  micromamba create -q -y -p "$clang_prefix" -c conda-forge \
    clang-20=20.1.8 lld=20.1.8 llvm-tools=20.1.8 rocm-device-libs=6.4.3 hip-runtime-amd=6.3.3
fi
export PATH=$PATH:$clang_prefix/bin
