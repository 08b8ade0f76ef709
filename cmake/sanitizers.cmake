# KERNELWRIGHT_SANITIZE: AddressSanitizer and UBSan in a target, with every report fatal.

function(_kernelwright_sanitize target)
  if(NOT KERNELWRIGHT_SANITIZE)
    return()
  endif()
  # gcc leaves the last of these out of `undefined`.
  set(checks -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(${target} PRIVATE ${checks} -g1 -fno-omit-frame-pointer)
  target_link_options(${target} PRIVATE ${checks})

  # Every inlined copy of a function brings its checks along. Without such copies, and with a call
  # for each check of an address, a kernel compiles in a fifth of the time.
  target_compile_options(${target} PRIVATE -Og
    $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  target_compile_definitions(${target} PRIVATE always_inline=unused)
endfunction()
