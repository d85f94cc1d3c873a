# Builds libpprofupload, and installs it and the program. The installed tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(GLOB library_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/*.c)
set(library_exports ${PROJECT_SOURCE_DIR}/lib/exports.map)
add_library(pprofupload SHARED ${library_sources})
target_link_libraries(pprofupload PRIVATE ppu_core)
target_include_directories(pprofupload INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# nodelete: gRPC's threads cannot be stopped, so dlclose must leave the code in place.
target_link_options(pprofupload PRIVATE -Wl,--version-script=${library_exports} -Wl,-z,nodelete)
if(NOT PPU_SANITIZE)
  target_link_options(pprofupload PRIVATE -Wl,--no-undefined)
endif()
set_target_properties(pprofupload PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1
                      LINK_DEPENDS ${library_exports})

install(TARGETS pprof-upload RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS pprofupload EXPORT pprofupload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES ${PROJECT_SOURCE_DIR}/include/pprof_upload.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pprofupload)
install(EXPORT pprofupload NAMESPACE pprofupload:: FILE pprofupload-config.cmake
        DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/pprofupload-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pprofupload-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${PROJECT_SOURCE_DIR}/lib/pprofupload.pc.in ${PROJECT_BINARY_DIR}/pprofupload.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pprofupload.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
