"""Turns Metal Shading Language into C++ for OpenCL, in which clang checks address spaces."""
