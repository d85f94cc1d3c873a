# Builds the example as C++, against an installed libpprofupload.
cmake_minimum_required(VERSION 3.18)
project(example LANGUAGES CXX)

find_package(pprofupload 1.0 REQUIRED)

set_source_files_properties(example.c PROPERTIES LANGUAGE CXX)
add_executable(example example.c)
target_link_libraries(example PRIVATE pprofupload::pprofupload)
