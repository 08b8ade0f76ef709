cmake_minimum_required(VERSION 3.26)
project(kernelwright_stencils LANGUAGES CXX)

find_package(kernelwright CONFIG REQUIRED HINTS ../../cmake NO_CMAKE_FIND_ROOT_PATH)
kernelwright_add_package(kernelwright_stencils)
