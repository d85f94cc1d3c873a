# Defines ppu_dependencies: the libraries, as pkg-config describes them.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
                  grpc gpr libcrypto>=3 libcurl>=7.85 libprotobuf-c jansson libdeflate zlib libpcre2-8
                  libzstd liblz4 libarchive libdw libelf)
# Of these two only the headers are used.
pkg_check_modules(HEADERS REQUIRED libxxhash RapidJSON>=1.1)
# These two have no pkg-config file.
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_path(UNISTRING_INCLUDE_DIR unistr.h REQUIRED)

add_library(ppu_dependencies INTERFACE)
target_include_directories(ppu_dependencies SYSTEM INTERFACE
                           ${LIBS_INCLUDE_DIRS} ${HEADERS_INCLUDE_DIRS} ${UNISTRING_INCLUDE_DIR})
target_link_options(ppu_dependencies INTERFACE LINKER:--as-needed)
if(PPU_STANDALONE)
  # Archives refer to each other in no fixed order, so the linker must search them as a group.
  target_link_libraries(ppu_dependencies INTERFACE
                        -Wl,--start-group ${LIBS_STATIC_LDFLAGS} stdc++ -Wl,--end-group)
else()
  target_link_libraries(ppu_dependencies INTERFACE PkgConfig::LIBS)
endif()
target_link_libraries(ppu_dependencies INTERFACE
                      ${IBERTY_LIBRARY} unistring Threads::Threads ${CMAKE_DL_LIBS} m)
