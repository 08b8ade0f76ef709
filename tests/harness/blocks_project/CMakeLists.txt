cmake_minimum_required(VERSION 3.26)
project(blocks LANGUAGES CXX)

find_package(kernelwright CONFIG REQUIRED)
kernelwright_add_package(blocks)
