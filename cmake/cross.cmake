# The libraries of a cross build. `kernelwright build --platforms` starts one for each platform,
# with zig.cmake as its toolchain, and sets:
#   KW_PYTHONS           the Pythons that get a core, as in cp311;cp313
#   KW_HEADERS_PYTHON    for each of those and for abi3, the folder that has include/ and libs/
#   KW_SUFFIX_PYTHON     and the ending of its modules' names
#   KW_IMAGES_FROM       see images.cmake

function(_kernelwright_add_cross_library target python)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "${KW_SUFFIX_${python}}")
  target_include_directories(${target} SYSTEM PRIVATE "${KW_HEADERS_${python}}/include")
  if(python STREQUAL "abi3")
    target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030a0000)
  endif()
  if(WIN32)
    # Before 3.12, Python's headers find this out only under Microsoft's compiler.
    target_compile_definitions(${target} PRIVATE MS_WIN64=)
    string(REGEX REPLACE "^(cp|abi)" python library ${python})
    target_link_libraries(${target} PRIVATE "${KW_HEADERS_${python}}/libs/${library}.lib")
  else()
    _kernelwright_link_system_unwinder(${target})
  endif()
endfunction()

# glibc ends a thread with libgcc_s's unwinder, which calls back into each module on the stack. A
# module that answered with zig's own would crash. zig has no libgcc_s, so this links to a stub.
function(_kernelwright_link_system_unwinder target)
  if(NOT TARGET kernelwright_libgcc_s)
    set(functions DeleteException GetIP GetLanguageSpecificData GetRegionStart RaiseException Resume
                  SetGR SetIP)
    list(TRANSFORM functions REPLACE ".+" "void _Unwind_\\0() {}")
    list(JOIN functions "\n" functions)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/libgcc_s.cpp")
    file(CONFIGURE OUTPUT "${source}" CONTENT "extern \"C\" {\n${functions}\n}\n")
    add_library(kernelwright_libgcc_s SHARED "${source}")
    set_target_properties(kernelwright_libgcc_s PROPERTIES OUTPUT_NAME gcc_s SUFFIX .so.1)
  endif()
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
  target_link_libraries(${target} PRIVATE kernelwright_libgcc_s)
endfunction()
