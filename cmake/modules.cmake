# The extension modules of a package: PACKAGE/runtime/_core, and one for each backend.

function(kernelwright_add_module package name)
  set(target ${package}_${name})
  Python_add_library(${target} MODULE WITH_SOABI ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME _${name}
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/modules/${package}"
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_compile_options(${target} PRIVATE -Wall $<$<CONFIG:Release>:-O2>)
  if(KERNELWRIGHT_SANITIZE)
    _kernelwright_sanitize(${target})
  endif()
  target_include_directories(${target} PRIVATE "${KERNELWRIGHT_ROOT}/csrc")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  # The standard library's templates would be exported too, and shared between packages.
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_PyInit__${name}")
  else()
    set(exports "${CMAKE_CURRENT_BINARY_DIR}/exports.map")
    file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: PyInit_*; local: *; };\n")
    # LINKER: would split the path at its commas.
    target_link_options(${target} PRIVATE "-Xlinker" "--version-script=${exports}")
  endif()
  install(TARGETS ${target} LIBRARY DESTINATION ${package}/runtime)
endfunction()

function(kernelwright_add_core package op_table ops_dir)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import pybind11; print(pybind11.get_include())"
                  OUTPUT_VARIABLE pybind11_include OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(core "${KERNELWRIGHT_ROOT}/csrc/core")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${core}/*.cpp")
  kernelwright_add_module(${package} core ${sources} "${op_table}")
  target_include_directories(${package}_core PRIVATE "${KERNELWRIGHT_ROOT}/templates/skeletons" "${ops_dir}")
  target_include_directories(${package}_core SYSTEM PRIVATE "${pybind11_include}")
  # As one unit the core builds in a third of the time, and a call's path inlines across files.
  set_target_properties(${package}_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties("${op_table}" "${core}/module.cpp" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(NOT KERNELWRIGHT_SANITIZE)
    set_source_files_properties("${core}/module.cpp" PROPERTIES COMPILE_OPTIONS -O1)
  endif()
endfunction()
