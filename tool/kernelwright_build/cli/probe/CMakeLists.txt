# For `kernelwright doctor`: looks for each backend's compiler exactly as a build does.
cmake_minimum_required(VERSION 3.26)
project(probe LANGUAGES CXX)

find_package(kernelwright CONFIG REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

function(probe backend)
  _kernelwright_choose(${backend})
  file(WRITE "${CMAKE_BINARY_DIR}/${backend}.txt" "${KW_COMPILER}\n${KW_ARCHITECTURES}\n${KW_WHY_NOT}")
endfunction()

foreach(backend IN LISTS KERNELWRIGHT_BACKENDS)
  probe(${backend})
endforeach()
