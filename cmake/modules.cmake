# The extension modules of a package: PACKAGE/runtime/_core, and one for each backend.
#
# They are for the Python that runs the build, unless it is a cross build (cross.cmake).

# For each target that is compiled for the host.
function(kernelwright_set_host_options target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE "${KERNELWRIGHT_ROOT}/csrc")
  # Messages name a file without its folder, so that a wheel is the same wherever it is built.
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    target_compile_options(${target} PRIVATE -Wno-builtin-macro-redefined -D__FILE__=__FILE_NAME__)
  endif()
endfunction()

# For those that are not kernels.
function(_kernelwright_set_module_options target)
  kernelwright_set_host_options(${target})
  target_compile_options(${target} PRIVATE -Wall $<$<CONFIG:Release>:-O2>)
  if(KERNELWRIGHT_SANITIZE)
    _kernelwright_sanitize(${target})
  endif()
endfunction()

# A process has one libstdc++, and it may be older than the compiler's, as conda's often is. So each
# module holds the part that it uses. The sanitizers have to intercept the shared one.
function(_kernelwright_link_own_cxx_runtime target)
  if(KERNELWRIGHT_SANITIZE OR KW_ZIG OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    return()
  endif()
  if(NOT DEFINED KW_STATIC_LIBSTDCXX)
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" ${CMAKE_CXX_COMPILER_ARG1} -print-file-name=libstdc++.a
                    OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(IS_ABSOLUTE "${archive}")
      set(KW_STATIC_LIBSTDCXX ON CACHE INTERNAL "")
    else()
      set(KW_STATIC_LIBSTDCXX OFF PARENT_SCOPE)
      message(WARNING "${CMAKE_CXX_COMPILER} has no libstdc++.a, so ${target} will not load beside \
an older libstdc++. On Fedora and its kin, install libstdc++-static")
    endif()
  endif()
  if(KW_STATIC_LIBSTDCXX)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--gc-sections)
  endif()
endfunction()

# The module PACKAGE/runtime/_NAME. `python` is a cross build's, or else empty.
function(_kernelwright_add_extension target package name python)
  if(python)
    _kernelwright_add_cross_library(${target} ${python} ${ARGN})
  else()
    Python_add_library(${target} MODULE WITH_SOABI ${ARGN})
    find_package(Threads REQUIRED)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  endif()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME _${name}
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/modules/${package}")
  # As one unit a module builds in a third of the time, and a call's path inlines across files.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  _kernelwright_set_module_options(${target})
  _kernelwright_link_own_cxx_runtime(${target})
  # The standard library's templates would be exported too, and shared between packages. A DLL
  # exports only what is marked.
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_PyInit__${name}")
  elseif(NOT WIN32)
    set(exports "${CMAKE_CURRENT_BINARY_DIR}/exports.map")
    file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: PyInit_*; local: *; };\n")
    # LINKER: would split the path at its commas.
    target_link_options(${target} PRIVATE "-Xlinker" "--version-script=${exports}")
  endif()
  install(TARGETS ${target} LIBRARY DESTINATION ${package}/runtime)
endfunction()

# A backend's. In a cross build it keeps to the stable ABI, and so serves every Python.
function(kernelwright_add_module package name)
  set(python "")
  if(KW_PYTHONS)
    set(python abi3)
  endif()
  _kernelwright_add_extension(${package}_${name} ${package} ${name} "${python}" ${ARGN})
endfunction()

function(_kernelwright_add_core_for python target package)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import pybind11; print(pybind11.get_include())"
                  OUTPUT_VARIABLE pybind11_include OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(core "${KERNELWRIGHT_ROOT}/csrc/core")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${core}/*.cpp")
  _kernelwright_add_extension(${target} ${package} core "${python}" ${sources})
  target_link_libraries(${target} PRIVATE ${package}_op_table)
  target_include_directories(${target} SYSTEM PRIVATE "${pybind11_include}")
  set_source_files_properties("${core}/module.cpp" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(NOT KERNELWRIGHT_SANITIZE)
    set_source_files_properties("${core}/module.cpp" PROPERTIES COMPILE_OPTIONS -O1)
  endif()
endfunction()

function(kernelwright_add_core package op_table ops_dir)
  add_library(${package}_op_table OBJECT "${op_table}" "${KERNELWRIGHT_ROOT}/templates/package/skeleton_support.cpp")
  _kernelwright_set_module_options(${package}_op_table)
  target_include_directories(${package}_op_table PRIVATE "${KERNELWRIGHT_ROOT}/templates/skeletons"
                             "${KERNELWRIGHT_ROOT}/templates" "${ops_dir}")
  if(NOT KW_PYTHONS)
    _kernelwright_add_core_for("" ${package}_core ${package})
  endif()
  foreach(python IN LISTS KW_PYTHONS)
    _kernelwright_add_core_for(${python} ${package}_core_${python} ${package})
  endforeach()
endfunction()
