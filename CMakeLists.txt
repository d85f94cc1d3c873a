cmake_minimum_required(VERSION 3.18)
# These are only defaults, so they come before project(), and flags that the user gives replace them.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -DNDEBUG" CACHE STRING "C flags of a Release build")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG" CACHE STRING "C++ flags of a Release build")
project(pprof-upload VERSION 1.2.0 LANGUAGES C CXX
        DESCRIPTION "Upload performance profiles to Google Cloud Profiler")

option(PPU_TESTS "Build the tests" OFF)
option(PPU_WERROR "Treat warnings as errors" OFF)
option(PPU_STANDALONE "Build only the program, fully static, as scripts/release.sh does" OFF)
set(PPU_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
# One file is C++, for RapidJSON. It needs nothing of the C++ library, so all is linked as C.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_LINKER_PREFERENCE_PROPAGATES OFF)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
# A distribution may ask for stronger hardening, which ours must not undo.
if(NOT "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_RELEASE}" MATCHES "_FORTIFY_SOURCE|stack-protector")
  add_compile_options("$<$<CONFIG:Release>:-D_FORTIFY_SOURCE=2;-fstack-protector-strong>")
endif()
# With these, arm64 treats characters and rounds numbers as x86-64 does.
add_compile_options(-fsigned-char -ffp-contract=off)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-Wmissing-declarations;-fno-exceptions;-fno-rtti>"
                    $<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-format-truncation>
                    $<$<BOOL:${PPU_WERROR}>:-Werror>)
if(PPU_SANITIZE)
  add_compile_options(-fsanitize=${PPU_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PPU_SANITIZE})
  # This check needs the sanitizer's C++ library.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fno-sanitize=function>)
endif()

include(cmake/dependencies.cmake)
include(cmake/generated.cmake)

file(GLOB core_sources CONFIGURE_DEPENDS src/*/*.c src/*/*/*.c src/format/*/*.cc auth/*.c)
list(FILTER core_sources EXCLUDE REGEX /src/capture/preload/)
add_library(ppu_core STATIC ${core_sources} ${generated_sources})
target_include_directories(ppu_core PUBLIC src include .)
target_include_directories(ppu_core SYSTEM PUBLIC ${generated_dir})
target_compile_definitions(ppu_core PUBLIC PPU_VERSION="${PROJECT_VERSION}")
target_link_libraries(ppu_core PUBLIC ppu_dependencies)

file(GLOB command_sources CONFIGURE_DEPENDS cmd/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(ppu_commands STATIC ${command_sources})
target_link_libraries(ppu_commands PUBLIC ppu_core)

add_executable(pprof-upload cmd/main.c)
target_link_libraries(pprof-upload PRIVATE ppu_commands ppu_core)

# For bench/run.py.
add_executable(serial-share EXCLUDE_FROM_ALL cmd/main.c bench/serial_share.c)
target_link_libraries(serial-share PRIVATE ppu_commands ppu_core)
target_link_options(serial-share PRIVATE LINKER:--wrap=ppu_ordered_run,--wrap=_exit)

if(PPU_STANDALONE)
  include(cmake/standalone.cmake)
else()
  include(cmake/library.cmake)
  include(cmake/package.cmake)
endif()

if(PPU_TESTS)
  enable_testing()
  add_subdirectory(tests)
  include(tests/unit/pprof_peer.cmake)
endif()
