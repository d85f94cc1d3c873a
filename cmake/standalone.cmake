# Makes the program one static file, which runs on any Linux. scripts/release-build.sh provides the
# archives, and reads the link map to find whose notices must go with it.
# The linker warns of getaddrinfo and dlopen, but host.c sees to it that they load nothing.
target_sources(pprof-upload PRIVATE cmd/standalone/host.c)
target_link_options(pprof-upload PRIVATE -static-pie
                    LINKER:--gc-sections,-z,now,-Map=pprof-upload.map
                    LINKER:--wrap=curl_easy_init,--wrap=nl_langinfo)

# The guard is loaded by the host's programs, whose C library may be older than ours, so it must ask
# for no symbol versions. Before glibc 2.34, dlsym was in libdl.
target_link_options(exec_guard PRIVATE -nostdlib LINKER:--no-as-needed)
target_link_libraries(exec_guard PRIVATE -l:libdl.so.2)
