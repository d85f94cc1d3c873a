pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ppu_core PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(pprof-upload-faulty faulty.c ../cmd/main.c)
target_link_libraries(pprof-upload-faulty PRIVATE ppu_commands)
# The library hides the hook, so its sources are linked in.
add_executable(hooks-faulty faulty.c e2e/programs/hooks.c e2e/programs/spin.c ${library_sources})
target_link_libraries(hooks-faulty PRIVATE ppu_core)
set_source_files_properties(e2e/programs/hooks.c e2e/programs/spin.c PROPERTIES COMPILE_OPTIONS -w)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
list(FILTER fuzz_sources EXCLUDE REGEX "/replay\\.c$")
add_library(fuzz_targets OBJECT ${fuzz_sources})
target_link_libraries(fuzz_targets PUBLIC ppu_commands)
# fuzz/peer.c answers in place of servers and programs.
target_link_options(fuzz_targets INTERFACE
                    LINKER:--wrap=ppu_http_send,--wrap=ppu_http_header_at,--wrap=ppu_process_run)
if(PPU_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer $<TARGET_OBJECTS:fuzz_targets>)
  target_link_options(fuzzer PRIVATE $<TARGET_PROPERTY:fuzz_targets,INTERFACE_LINK_OPTIONS>)
  target_link_libraries(fuzzer PRIVATE ppu_commands -fsanitize=fuzzer)
endif()

add_executable(fuzz_replay fuzz/replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
set(PPU_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with the packages of the tests")
add_test(NAME fuzz_seeds COMMAND ${PPU_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds.py seeds)
add_test(NAME fuzz_replay COMMAND fuzz_replay seeds ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/findings)
set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP seeds)
set_tests_properties(fuzz_replay PROPERTIES FIXTURES_REQUIRED seeds TIMEOUT 120)
