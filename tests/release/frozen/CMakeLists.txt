cmake_minimum_required(VERSION 3.26)
project(frozen_ops LANGUAGES CXX)

find_package(kernelwright CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH)
kernelwright_add_package(frozen_ops OPS_DIR ops)
