/* What the client and the emulator share of gRPC's C core. */
#ifndef PPU_CLOUD_RPC_H
#define PPU_CLOUD_RPC_H

#include "base/buffer.h"

#include <grpc/byte_buffer.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

/* Starts gRPC once. It is never shut down, because that can stall for seconds. */
void ppu_rpc_start(void);
gpr_timespec ppu_rpc_deadline(int64_t nanos_from_now);
grpc_arg ppu_rpc_number_arg(const char *key, int value);
grpc_arg ppu_rpc_text_arg(const char *key, const char *value);
/* Copies. */
grpc_byte_buffer *ppu_rpc_message_new(struct ppu_bytes bytes);
/* Appends; a NULL message is empty. */
void ppu_rpc_message_read(grpc_byte_buffer *message, struct ppu_buffer *out);
/* Shuts it down, drains it and destroys it. */
void ppu_rpc_queue_free(grpc_completion_queue *queue);

/* Borrows from `slice`, which holds short contents within itself. */
static inline struct ppu_bytes ppu_rpc_slice_bytes(const grpc_slice *slice)
{
    return (struct ppu_bytes){(const char *)GRPC_SLICE_START_PTR(*slice),
                              GRPC_SLICE_LENGTH(*slice)};
}

#endif
