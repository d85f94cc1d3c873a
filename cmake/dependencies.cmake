# Defines ppu_dependencies (all but the gRPC library), ppu_grpc_shared and ppu_grpc_for_program.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
# These two get their security updates from the system, so they are never linked in.
pkg_check_modules(NETWORK REQUIRED IMPORTED_TARGET libcrypto>=3 libcurl)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
                  libprotobuf-c jansson libdeflate zlib libpcre2-8 libzstd liblz4 libarchive
                  libdw libelf)
pkg_check_modules(XXHASH REQUIRED libxxhash)
pkg_check_modules(RAPIDJSON REQUIRED RapidJSON>=1.1)
pkg_check_modules(GRPC REQUIRED grpc)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(GRPC_LIBRARY grpc HINTS ${GRPC_LIBRARY_DIRS} REQUIRED)
find_library(GPR_LIBRARY gpr HINTS ${GRPC_LIBRARY_DIRS} REQUIRED)

# Sets `result` to the archives of these libraries, or to nothing if one is missing.
function(ppu_find_archives result folder)
  set(${result} "" PARENT_SCOPE)
  foreach(name ${ARGN})
    find_library(PPU_ARCHIVE_${name} NAMES lib${name}.a lib${name}_static.a lib${name}_s.a
                 PATHS ${folder} NO_DEFAULT_PATH)
    if(NOT PPU_ARCHIVE_${name})
      return()
    endif()
    list(APPEND archives ${PPU_ARCHIVE_${name}})
  endforeach()
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

if(PPU_STATIC AND NOT PPU_SANITIZE)
  get_filename_component(library_dir ${GRPC_LIBRARY} DIRECTORY)
  file(GLOB abseil_archives ${library_dir}/libabsl_*.a)
  file(GLOB upb_archives ${library_dir}/libupb*.a)
  ppu_find_archives(grpc_archives ${library_dir} grpc gpr address_sorting re2 cares)
  ppu_find_archives(other_archives ${library_dir}
                    protobuf-c jansson deflate pcre2-8 archive dw elf zstd lz4
                    lzma bz2 nettle z)
endif()

add_library(ppu_grpc_shared INTERFACE)
target_link_libraries(ppu_grpc_shared INTERFACE ${GRPC_LIBRARY} ${GPR_LIBRARY})

# Linked in, gRPC halves the start-up time and need not be installed where the program runs.
add_library(ppu_grpc_for_program INTERFACE)
if(grpc_archives AND abseil_archives)
  set(PPU_GRPC_IS_STATIC ON)
  target_link_libraries(ppu_grpc_for_program INTERFACE
                        -Wl,--start-group ${grpc_archives} ${upb_archives} ${abseil_archives}
                        -Wl,--end-group ssl crypto z -l:libstdc++.a m)
  # libcurl loads its own zstd and nettle, and must not bind to the copies in the program.
  target_link_options(ppu_grpc_for_program INTERFACE
                      -static-libgcc -Wl,--gc-sections -Wl,--exclude-libs,ALL)
else()
  set(other_archives "")
  target_link_libraries(ppu_grpc_for_program INTERFACE ppu_grpc_shared)
endif()

add_library(ppu_dependencies INTERFACE)
target_include_directories(ppu_dependencies SYSTEM INTERFACE
                           ${LIBS_INCLUDE_DIRS} ${GRPC_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIRS}
                           ${RAPIDJSON_INCLUDE_DIRS})
target_link_options(ppu_dependencies INTERFACE -Wl,--as-needed)
if(other_archives)
  set(is_program "$<STREQUAL:$<TARGET_PROPERTY:NAME>,pprof-upload>")
  add_library(ppu_archives INTERFACE)
  target_link_libraries(ppu_archives INTERFACE ${other_archives})
  target_link_libraries(ppu_dependencies INTERFACE $<IF:${is_program},ppu_archives,PkgConfig::LIBS>)
else()
  target_link_libraries(ppu_dependencies INTERFACE PkgConfig::LIBS)
endif()
target_link_libraries(ppu_dependencies INTERFACE
                      PkgConfig::NETWORK ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)
