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

set(KERNELWRIGHT_RENDER_PYTHON "" CACHE FILEPATH "For a cross build: this machine's Python, with NumPy and Jinja")

# The command that starts a Python which can import the tool in the folder `tool`.
function(kernelwright_render_python tool result)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(sys.platform, end='')" OUTPUT_VARIABLE platform)
  if(platform STREQUAL "ios" AND CMAKE_VERSION VERSION_LESS 4)
    message(FATAL_ERROR "a build for iOS needs CMake 4 or later, and this is ${CMAKE_VERSION}")
  endif()
  set(python "${KERNELWRIGHT_RENDER_PYTHON}")
  if(NOT python)
    set(python "$ENV{KERNELWRIGHT_RENDER_PYTHON}")
  endif()
  if(python)
    if(NOT EXISTS "${python}")
      message(FATAL_ERROR "KERNELWRIGHT_RENDER_PYTHON: there is no ${python}")
    endif()
    # The target's packages lie beside the tool and on PYTHONPATH, and would hide this Python's own.
    set(alone "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/kernelwright_tool")
    file(MAKE_DIRECTORY "${alone}")
    file(CREATE_LINK "${tool}" "${alone}/kernelwright_build" SYMBOLIC)
    set(path "PYTHONPATH=set:${alone}")
  elseif(platform STREQUAL "ios")
    message(FATAL_ERROR "this Python's packages are for iOS, and cannot render ops: set \
KERNELWRIGHT_RENDER_PYTHON to a Python for this machine that has NumPy and Jinja")
  else()
    set(python "${Python_EXECUTABLE}")
    cmake_path(GET tool PARENT_PATH parent)
    set(path "PYTHONPATH=path_list_prepend:${parent}")
  endif()
  set(${result} "${CMAKE_COMMAND}" -E env --modify "${path}" "${python}" PARENT_SCOPE)
endfunction()
