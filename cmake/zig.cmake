# A toolchain file: the program KW_ZIG compiles for KW_ZIG_TARGET, such as aarch64-linux-gnu.2.28.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES KW_ZIG KW_ZIG_TARGET)

string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${KW_ZIG_TARGET}")
set(CMAKE_SYSTEM_NAME Linux)
if(KW_ZIG_TARGET MATCHES "-windows-")
  set(CMAKE_SYSTEM_NAME Windows)
endif()
set(CMAKE_CXX_COMPILER "${KW_ZIG}" c++ "--target=${KW_ZIG_TARGET}")

# These are for the build machine's own compiler. conda sets them, for one.
unset(ENV{CXXFLAGS})
unset(ENV{LDFLAGS})
# zig adds debugging information unless it is told not to. The machine's own strip knows only the
# machine's own binaries.
set(CMAKE_CXX_FLAGS_INIT -g0)
set(CMAKE_MODULE_LINKER_FLAGS_INIT -s)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -s)
set(CMAKE_STRIP true CACHE FILEPATH "")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)

# zig takes a minute to build its C++ library for each kind of link, so CMake's probes do not link.
set(CMAKE_CXX_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
