"""The steps that CMake runs: they write a package's generated files, and record its images."""
