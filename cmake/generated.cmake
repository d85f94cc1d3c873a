# Defines generated_dir and generated_sources: the API's messages, and embedded files as arrays.
set(generated_dir ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
set(generated_sources "")

find_program(PROTOC protoc REQUIRED)
set(proto_dir ${PROJECT_SOURCE_DIR}/proto/googleapis)
file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${proto_dir} ${proto_dir}/*.proto)
foreach(proto ${protos})
  string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${generated_dir}/${proto})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h
                     COMMAND ${PROTOC} --c_out=${generated_dir} -I${proto_dir} ${proto}
                     DEPENDS ${proto_dir}/${proto} VERBATIM)
  list(APPEND generated_sources ${stem}.c ${stem}.h)
endforeach()

# Makes `const char SYMBOL[]`, ending in a zero byte, from a file that `source` stands for.
macro(embed symbol file source)
  add_custom_command(OUTPUT ${generated_dir}/${symbol}.c
                     COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DSYMBOL=${symbol}
                             -DOUTPUT=${generated_dir}/${symbol}.c
                             -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
                     DEPENDS ${source} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake VERBATIM)
  list(APPEND generated_sources ${generated_dir}/${symbol}.c)
endmacro()

# src/render/assets/flame.js becomes ppu_asset_flame_js.
file(GLOB assets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/render/assets/*)
foreach(asset ${assets})
  get_filename_component(name ${asset} NAME)
  string(MAKE_C_IDENTIFIER ppu_asset_${name} symbol)
  embed(${symbol} ${asset} ${asset})
endforeach()

# src/capture/inject/node.cjs becomes ppu_inject_node_cjs.
file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/capture/inject/*.*)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME)
  string(MAKE_C_IDENTIFIER ppu_inject_${name} symbol)
  embed(${symbol} ${script} ${script})
endforeach()

# The program carries this library within itself. It runs in other programs, so no sanitizers.
file(GLOB guards CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/capture/preload/*.c)
add_library(exec_guard MODULE ${guards})
# With -O2 its write() ends in a jump, and so adds no frame to the program's stacks.
target_compile_options(exec_guard PRIVATE -fno-sanitize=all -O2)
target_link_options(exec_guard PRIVATE -fno-sanitize=all -s)
target_link_libraries(exec_guard PRIVATE ${CMAKE_DL_LIBS})
embed(ppu_exec_guard $<TARGET_FILE:exec_guard> exec_guard)

set_source_files_properties(${generated_sources} PROPERTIES COMPILE_OPTIONS -w)
