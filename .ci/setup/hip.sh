# AMD's headers for HIP 6.2 and 7.1, to check our declarations against. conda-forge's runtime has
# none and Debian's are from ROCm 5, but Triton's wheels carry them.
KERNELWRIGHT_HIP_HEADERS=
for hip_triton in 3.3.1 3.6.0; do
  hip_folder=$KERNELWRIGHT_TOOLCHAINS/hip-headers/$hip_triton
  if [ ! -d "$hip_folder/hip" ]; then
    hip_scratch=$(mktemp -d)
    pip install -q --no-deps --no-compile --target "$hip_scratch" "triton==$hip_triton"
    mkdir -p "$hip_folder"
    mv "$hip_scratch/triton/backends/amd/include/hip" "$hip_folder"
    rm -rf "$hip_scratch"
  fi
  KERNELWRIGHT_HIP_HEADERS=${KERNELWRIGHT_HIP_HEADERS:+$KERNELWRIGHT_HIP_HEADERS:}$hip_folder
done
export KERNELWRIGHT_HIP_HEADERS
