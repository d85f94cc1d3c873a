/* A JVM's samples, each with an estimate of the running time that it stands for. */
#ifndef PPU_CAPTURE_JAVA_SAMPLES_H
#define PPU_CAPTURE_JAVA_SAMPLES_H

#include "capture/java/threads.h"
#include "format/jfr/timeline.h"

/* Virtual threads and the threads that carry them count as this one thread. */
enum { PPU_JAVA_CARRIERS = 0 };

struct ppu_java_sample {
    struct ppu_jfr_moment moment;
    pid_t thread;
    size_t look;         /* The number of looks before it. */
    bool is_system_call; /* Whatever CPU time it used, it used in the kernel. */
    bool is_stray;       /* Its thread ended before the next look. */
    double weight;       /* In nanoseconds. */
    double room;         /* The most CPU time that it may still take. */
};

struct ppu_jvm {
    pid_t process;
    int64_t period;
    const struct ppu_java_threads *threads;
    struct ppu_jfr_timeline timeline;

    /* ppu_jvm_list_samples sets these. */
    PPU_ARRAY(struct ppu_java_sample) samples; /* By thread, and then by time. */
    int64_t first_sample_time; /* If that sample came late, this is when it was due. */
    bool has_virtual_threads;
};

/* From `first` up to, but without, `end`. */
struct ppu_java_range {
    struct ppu_java_sample *first, *end;
};

/* False when out of memory. */
bool ppu_jvm_list_samples(struct ppu_jvm *jvm) PPU_MUST_CHECK;
void ppu_jvm_free(struct ppu_jvm *jvm);
/* Gives the thread's samples that follow at least `first_look` looks, and fewer than `end_look`. */
struct ppu_java_range ppu_jvm_samples_of(const struct ppu_jvm *jvm,
                                         const struct ppu_java_thread *thread, size_t first_look,
                                         size_t end_look);

/* charge.c: fills jvm->timeline.profile from the samples and the time that the threads really used.
 * `cpu_nanos` is the kernel's count for the whole process, or -1 if no look saw that. */
ppu_status ppu_jvm_charge(struct ppu_jvm *jvm, int64_t cpu_nanos, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
