#include "cloud/rpc.h"

#include <grpc/byte_buffer_reader.h>
#include <pthread.h>

void ppu_rpc_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, grpc_init);
}

gpr_timespec ppu_rpc_deadline(int64_t nanos_from_now)
{
    return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                        gpr_time_from_nanos(nanos_from_now, GPR_TIMESPAN));
}

grpc_arg ppu_rpc_number_arg(const char *key, int value)
{
    return (grpc_arg){.type = GRPC_ARG_INTEGER, .key = (char *)key, .value.integer = value};
}

grpc_arg ppu_rpc_text_arg(const char *key, const char *value)
{
    return (grpc_arg){.type = GRPC_ARG_STRING, .key = (char *)key, .value.string = (char *)value};
}

grpc_byte_buffer *ppu_rpc_message_new(struct ppu_bytes bytes)
{
    grpc_slice slice = grpc_slice_from_copied_buffer(bytes.data, bytes.size);
    grpc_byte_buffer *message = grpc_raw_byte_buffer_create(&slice, 1);
    grpc_slice_unref(slice);
    return message;
}

void ppu_rpc_message_read(grpc_byte_buffer *message, struct ppu_buffer *out)
{
    grpc_byte_buffer_reader reader;
    if (!message || !grpc_byte_buffer_reader_init(&reader, message)) {
        return;
    }
    ppu_buffer_reserve(out, grpc_byte_buffer_length(message));
    for (grpc_slice slice; grpc_byte_buffer_reader_next(&reader, &slice); grpc_slice_unref(slice)) {
        ppu_buffer_add(out, ppu_rpc_slice_bytes(&slice));
    }
    grpc_byte_buffer_reader_destroy(&reader);
}

void ppu_rpc_queue_free(grpc_completion_queue *queue)
{
    grpc_completion_queue_shutdown(queue);
    while (grpc_completion_queue_next(queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL).type !=
           GRPC_QUEUE_SHUTDOWN) {
    }
    grpc_completion_queue_destroy(queue);
}
