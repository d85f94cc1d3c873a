# The manual and the completions, their install rules, and the .deb.
include(GNUInstallDirs)

file(GLOB describe_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/*.c)
add_executable(describe ${describe_sources})
target_link_libraries(describe PRIVATE ppu_commands)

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
foreach(package libiberty-dev libxxhash-dev rapidjson-dev)
  get_filename_component(notice /usr/share/doc/${package}/copyright REALPATH)
  install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${package} OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pprof-upload authors")
set(CPACK_PACKAGE_DESCRIPTION "Reads profiles in many formats, merges them and uploads them.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, linux-perf, openssh-client")
include(CPack)
