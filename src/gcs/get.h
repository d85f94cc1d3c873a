/* An object in Cloud Storage, and one request for it. */
#ifndef PPU_GCS_GET_H
#define PPU_GCS_GET_H

#include "net/http.h"

#define PPU_STORAGE_URL "https://storage.googleapis.com"

/* Borrows its strings. What is not known is zero. */
struct ppu_object {
    struct ppu_bytes bucket;
    const char *name;
    int64_t generation;
    int64_t size;
    int64_t created_nanos; /* When this generation was written. */
    int64_t updated_nanos; /* It moves with every change of metadata or storage class. */
    uint32_t crc32c;
    bool has_crc32c;
};

enum ppu_get_kind { PPU_GET_BYTES, PPU_GET_DESCRIPTION, PPU_GET_LIST };

/* Fill in the first three fields and zero the rest. It must not move until it has ended. */
struct ppu_get {
    enum ppu_get_kind kind;
    struct ppu_object object; /* For a list, its name is the prefix. */
    const char *page_token;

    bool has_ended;
    struct ppu_error err;
    long status;
    struct ppu_buffer body; /* Unless it is in the file. */
    bool has_file;
    int fd;
    bool is_gzip_encoded;

    /* For the requests. */
    bool is_running;
    bool has_body;
    bool has_new_token;
    int64_t received;
    int64_t furthest; /* The most bytes that any attempt got. */
    uint32_t crc32c;
    unsigned failures;
    unsigned bad_checksums;
    int64_t failing_since;
    int64_t due_at;
    struct ppu_buffer url;
    struct ppu_buffer token;
    struct ppu_names headers;
    struct ppu_http_request request;
};

#endif
