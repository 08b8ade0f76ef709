# zig, which has Apple's C and C++ headers, and metal-cpp from the package that pyproject.toml pins.
python -c "import ziglang" 2>/dev/null || python -m pip install -q ziglang==0.17.1
metal_pin=$(grep -m1 -o 'mlx-metal==[0-9.]*' pyproject.toml)
metal_prefix=$KERNELWRIGHT_TOOLCHAINS/${metal_pin/==/-}
export KERNELWRIGHT_METAL_CPP=$metal_prefix/mlx/include/metal_cpp
if [ ! -f "$KERNELWRIGHT_METAL_CPP/Metal/Metal.hpp" ]; then
  python -m pip install -q --no-deps --only-binary=:all: --platform macosx_14_0_arm64 \
    --upgrade --target "$metal_prefix" "$metal_pin"
fi
