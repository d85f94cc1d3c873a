# The manual and the completions, their install rules, and the .deb and the tarball.
include(GNUInstallDirs)

file(GLOB describe_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/*.c)
add_executable(describe ${describe_sources})
target_link_libraries(describe PRIVATE ppu_commands ppu_grpc_shared)

set(described ${CMAKE_BINARY_DIR}/described)
set(documents pprof-upload.1 reference.md pprof-upload.bash _pprof-upload pprof-upload.fish)
list(TRANSFORM documents PREPEND ${described}/)
add_custom_command(OUTPUT ${documents} ${described}/pprof-upload.1.gz
                   COMMAND describe ${described}
                   COMMAND gzip -9nkf ${described}/pprof-upload.1
                   DEPENDS describe VERBATIM)
add_custom_target(manual ALL DEPENDS ${documents})
add_custom_target(reference
                  COMMAND ${CMAKE_COMMAND} -E copy ${described}/reference.md
                          ${PROJECT_SOURCE_DIR}/docs/reference.md VERBATIM)
add_dependencies(reference manual)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ${described}/pprof-upload.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${described}/pprof-upload.bash DESTINATION ${share}/bash-completion/completions
        RENAME pprof-upload)
install(FILES ${described}/pprof-upload.fish DESTINATION ${share}/fish/vendor_completions.d)
# Debian's zsh searches the first under /usr; every zsh searches the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES ${described}/_pprof-upload DESTINATION ${share}/zsh/${folder})
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# The notices of the libraries that are linked in, as Debian keeps them.
set(linked_in libiberty-dev libxxhash-dev rapidjson-dev)
if(PPU_GRPC_IS_STATIC)
  list(APPEND linked_in libgrpc-dev libabsl-dev libre2-dev libc-ares-dev)
endif()
if(other_archives)
  list(APPEND linked_in libprotobuf-c-dev libjansson-dev libdeflate-dev libpcre2-dev libarchive-dev
       libdw-dev libzstd-dev liblz4-dev liblzma-dev libbz2-dev nettle-dev zlib1g-dev)
endif()
foreach(package ${linked_in})
  get_filename_component(notice /usr/share/doc/${package}/copyright REALPATH)
  install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${package} OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The pprof-upload authors")
set(CPACK_PACKAGE_DESCRIPTION "Reads profiles in many formats, merges them and uploads them.")
set(CPACK_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, linux-perf, openssh-client")
include(CPack)
