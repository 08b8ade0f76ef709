# metal-cpp, from the package that pyproject.toml pins. cli.sh has zig, with Apple's C and C++ headers.
metal_pin=$(grep -m1 -o 'mlx-metal==[0-9.]*' pyproject.toml)
metal_prefix=$KERNELWRIGHT_TOOLCHAINS/${metal_pin/==/-}
export KERNELWRIGHT_METAL_CPP=$metal_prefix/mlx/include/metal_cpp
if [ ! -f "$KERNELWRIGHT_METAL_CPP/Metal/Metal.hpp" ]; then
  python -m pip install -q --no-deps --only-binary=:all: --platform macosx_14_0_arm64 \
    --upgrade --target "$metal_prefix" "$metal_pin"
fi
