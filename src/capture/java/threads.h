/* When each thread of the command used CPU time, and what the JVM has that thread for. */
#ifndef PPU_CAPTURE_JAVA_THREADS_H
#define PPU_CAPTURE_JAVA_THREADS_H

#include "capture/tree.h"

/* What a thread used between one look and the next. */
struct ppu_java_span {
    size_t look; /* The number of looks before it. */
    int64_t cpu_nanos;
    int64_t kernel_nanos; /* The part of that in the kernel, which counts it only in ticks. */
};

struct ppu_java_thread {
    pid_t process;
    pid_t id;
    struct ppu_thread_stat stat; /* As of the last look that saw it. */
    int64_t queued_nanos;        /* It waited this long for a core. */
    PPU_ARRAY(struct ppu_java_span) spans;
};

/* Zeroed is empty. */
struct ppu_java_threads {
    PPU_ARRAY(struct ppu_java_thread) list;
    PPU_ARRAY(int64_t) look_times; /* Since 1970, as the JVM's are. */
    struct ppu_map by_id;
    bool lacks_memory;
};

void ppu_java_threads_visit(struct ppu_java_threads *threads, pid_t process,
                            const struct ppu_tree_thread *seen);
void ppu_java_threads_end_look(struct ppu_java_threads *threads);
void ppu_java_threads_free(struct ppu_java_threads *threads);

/* The frame for one of the JVM's own threads, or NULL for a thread of the program. */
const char *ppu_java_thread_job(const struct ppu_java_threads *threads,
                                const struct ppu_java_thread *thread);

#endif
