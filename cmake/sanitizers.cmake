# KERNELWRIGHT_SANITIZE: AddressSanitizer and UBSan in a target, with every report fatal.

function(_kernelwright_sanitize target)
  # gcc leaves the last of these out of `undefined`.
  set(checks -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(${target} PRIVATE ${checks} -Og -g1 -fno-omit-frame-pointer)
  target_link_options(${target} PRIVATE ${checks})
endfunction()

# With every check, kernels would compile five times slower than this, or run so. Those left out are
# of pointers, which AddressSanitizer still checks when they are used, and of locals' lifetimes.
function(_kernelwright_sanitize_kernels target)
  _kernelwright_sanitize(${target})
  target_compile_options(${target} PRIVATE -O1
    -fno-sanitize=null,object-size,pointer-overflow -fno-sanitize-address-use-after-scope
    $<$<CXX_COMPILER_ID:GNU>:--param=asan-use-after-return=0>)
  target_compile_definitions(${target} PRIVATE always_inline=unused)
endfunction()
