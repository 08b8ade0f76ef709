"""Where scikit-build-core tells CMake to look for kernelwright.

It imports this to find the folder. The tool itself imports NumPy, which a cross build may lack.
"""
