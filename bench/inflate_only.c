/* The floor of the merge benchmark: reads and inflates gzip files, and does nothing else. */
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_FILE = 1 << 28 };

int main(int argc, char **argv)
{
    static char packed[LARGEST_FILE];
    static char unpacked[LARGEST_FILE];
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        size_t size = file ? fread(packed, 1, sizeof packed, file) : 0;
        if (!file || fclose(file) != 0 ||
            libdeflate_gzip_decompress(decompressor, packed, size, unpacked, sizeof unpacked,
                                       &size) != LIBDEFLATE_SUCCESS) {
            fprintf(stderr, "cannot inflate %s\n", argv[i]);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
