# Defines ppu_dependencies (all but the gRPC library), ppu_grpc_shared and ppu_grpc_for_program.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
                  libprotobuf-c libcrypto>=3 libcurl jansson libdeflate zlib libpcre2-8 libzstd
                  liblz4 libarchive libdw libelf)
pkg_check_modules(XXHASH REQUIRED libxxhash)
pkg_check_modules(GRPC REQUIRED grpc)
find_library(IBERTY_LIBRARY iberty REQUIRED)

add_library(ppu_dependencies INTERFACE)
target_include_directories(ppu_dependencies SYSTEM INTERFACE
                           ${GRPC_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIRS})
target_link_libraries(ppu_dependencies INTERFACE
                      PkgConfig::LIBS ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(ppu_dependencies INTERFACE -Wl,--as-needed)

add_library(ppu_grpc_shared INTERFACE)
find_library(GRPC_LIBRARY grpc HINTS ${GRPC_LIBRARY_DIRS} REQUIRED)
find_library(GPR_LIBRARY gpr HINTS ${GRPC_LIBRARY_DIRS} REQUIRED)
target_link_libraries(ppu_grpc_shared INTERFACE ${GRPC_LIBRARY} ${GPR_LIBRARY})

# Linked in, gRPC halves the start-up time and need not be installed where the program runs.
add_library(ppu_grpc_for_program INTERFACE)
get_filename_component(grpc_dir ${GRPC_LIBRARY} DIRECTORY)
file(GLOB abseil_archives ${grpc_dir}/libabsl_*.a)
if(PPU_STATIC_GRPC AND NOT PPU_SANITIZE AND EXISTS ${grpc_dir}/libgrpc.a AND abseil_archives)
  set(PPU_GRPC_IS_STATIC ON)
  set(grpc_archives ${grpc_dir}/libgrpc.a)
  file(GLOB upb_archives ${grpc_dir}/libupb*.a)
  foreach(name gpr address_sorting re2 cares)
    find_library(GRPC_NEEDS_${name} NAMES lib${name}.a lib${name}_static.a ${name} HINTS ${grpc_dir})
    if(GRPC_NEEDS_${name})
      list(APPEND grpc_archives ${GRPC_NEEDS_${name}})
    endif()
  endforeach()
  target_link_libraries(ppu_grpc_for_program INTERFACE
                        -Wl,--start-group ${grpc_archives} ${upb_archives} ${abseil_archives}
                        -Wl,--end-group ssl crypto z stdc++ m)
  target_link_options(ppu_grpc_for_program INTERFACE -Wl,--gc-sections)
else()
  target_link_libraries(ppu_grpc_for_program INTERFACE ppu_grpc_shared)
endif()
