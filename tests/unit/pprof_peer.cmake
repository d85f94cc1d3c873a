# Gives codec_test protobuf-c's codec for pprof's messages.
set(peer ${generated_dir}/pprof_peer.pb-c)
add_custom_command(OUTPUT ${peer}.c ${peer}.h
                   COMMAND ${PROTOC} --c_out=${generated_dir} -I${CMAKE_CURRENT_LIST_DIR}
                           pprof_peer.proto
                   DEPENDS ${CMAKE_CURRENT_LIST_DIR}/pprof_peer.proto VERBATIM)
add_library(pprof_peer STATIC ${peer}.c ${peer}.h)
target_compile_options(pprof_peer PRIVATE -w)
target_link_libraries(pprof_peer PUBLIC PkgConfig::LIBS)
target_link_libraries(codec_test PRIVATE pprof_peer)
