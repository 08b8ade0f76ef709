# What find_package(kernelwright) finds in an installed tool. As in resources.py, the CMake files
# are its data or, in an editable install, the repository's own.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/../kernelwright_build/data")
  include("${CMAKE_CURRENT_LIST_DIR}/../kernelwright_build/data/cmake/kernelwright-config.cmake")
else()
  include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/kernelwright-config.cmake")
endif()
