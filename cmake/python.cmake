# What the build asks of Python.
include_guard(DIRECTORY)

# `path` below each folder that may hold the environment's packages. pip's isolation takes the
# environment's own off sys.path, and a compiler may be among them.
function(kernelwright_python_paths path result)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import sys, sysconfig; print(*filter(None, (*sys.path, sysconfig.get_path('purelib'))), sep=chr(59), end='')"
    OUTPUT_VARIABLE folders)
  list(TRANSFORM folders APPEND "/${path}")
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()
