/* Declares the state of one ppu_prepare, and the functions that its files share. They are listed
 * from the last step to the first, and a file calls only what is declared above its own part. */
#ifndef PPU_PREPARE_PREPARATION_H
#define PPU_PREPARE_PREPARATION_H

#include "prepare/combine.h"
#include "prepare/repeats.h"

/* Inputs with equal keys make one finished profile. */
struct ppu_group_key {
    struct ppu_series series;
    int64_t window;          /* Under -merge=false each file is a window. */
    uint64_t earlier_upload; /* This identifies the upload that they were in, or is 0 if new. */
    bool is_complete;        /* That upload has arrived everywhere, so it is only reported. */
};

/* A contribution is what one input gives to one group: its levels, its amounts, or the growth of
 * its counter since the snapshot before. An input can give two, to different groups. */
struct ppu_contribution {
    struct ppu_group_key key;
    struct ppu_input *input;
    struct ppu_input *previous; /* A growth starts at this snapshot. */
    struct ppu_input *baseline; /* This is subtracted: `previous`, or the start of several steps. */
    struct ppu_span span;
    uint8_t columns; /* This is a mask of enum ppu_columns. With none, the input is only listed. */
    /* An upload lists the input among its sources, and has this type. The allocations of a heap are
     * not listed if they only go along in its HEAP upload. */
    bool is_listed;
    enum ppu_type type;
};

PPU_NAMED_ARRAY(ppu_contributions, struct ppu_contribution);

struct ppu_preparation {
    const struct ppu_prepare_options *options;
    const struct ppu_prepare_job *job;
    const struct ppu_consumer *consumer;
    const struct ppu_observer *observer;
    struct ppu_source_log *source_log;
    struct ppu_repeats *repeats;
    struct ppu_symbolizer *symbolizer; /* The preparation of a base borrows it. */
    struct ppu_read_options read;
    size_t jobs;
    bool is_of_base;                /* Its results are the bases of another, and are not refined. */
    struct ppu_finished_list bases; /* They are borrowed. */
    uint64_t base_id;               /* A profile less another base is another input. */

    struct ppu_walk *walk; /* The inputs borrow from it. */
    struct ppu_inputs inputs;
    struct ppu_spool spool;
    /* These are the sums of the amounts that are added as they are read, by ppu_group_hash. */
    PPU_KEYED_ARRAY(struct ppu_combiner *) sums;
    struct ppu_object_needs needs;
    struct ppu_map objects_to_fetch_again;

    pthread_mutex_t skip_lock;
    uint64_t id_sum; /* This adds up the inputs' ids. For a base, it becomes `base_id`. */
    const char *named_executable;
    size_t other_file_count; /* So many files were no profiles. */
    size_t committed;
};

static inline uint64_t ppu_group_hash(const struct ppu_group_key *key)
{
    return ppu_hash_pair(ppu_hash_pair(ppu_series_hash(&key->series), (uint64_t)key->window),
                         key->earlier_upload);
}

/* Gives NULL unless some inputs of this group were added as they were read. */
static inline struct ppu_combiner *ppu_sum_of(const struct ppu_preparation *preparation,
                                              const struct ppu_group_key *key)
{
    struct ppu_combiner **sum = PPU_FIND(preparation->sums, ppu_group_hash(key));
    return sum ? *sum : NULL;
}

/* Tells whether the sources are what `run` or the library has just recorded. */
static inline bool ppu_is_recording(const struct ppu_preparation *preparation)
{
    return preparation->job->capture.duration_nanos != 0;
}

/* skip.c: records the sources that are left out. All but ppu_skip_other are thread-safe. */
/* Under -keep_going, records the error and returns PPU_OK if the rest can do without `source`. */
ppu_status ppu_skip_failed(struct ppu_preparation *preparation, const char *source,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Tells whether the name ends like a profile's, as cpu.pprof.gz does and cpuinfo.txt does not. */
bool ppu_name_promises_a_profile(const char *path, enum ppu_content content);
/* Lists a file that is no profile, and warns if it seems meant as one. It is not thread-safe. */
ppu_status ppu_skip_other(struct ppu_preparation *preparation, const struct ppu_source_file *file,
                          enum ppu_content content, const char *reason, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Gives notes that start with `name`. If this run uploads without -force, they keep back a warning
 * that the numbers are false, and ppu_check_refusal then gives it as an error. */
static inline const struct ppu_notes *ppu_guarded_notes(struct ppu_named_notes *named,
                                                        const struct ppu_preparation *preparation,
                                                        const char *name)
{
    ppu_named_notes(named, preparation->repeats, name);
    named->refuses = preparation->consumer->uploads && !preparation->options->sends_false_numbers;
    return &named->notes;
}

/* refine.c: subtracts the base, names addresses and trims. */
ppu_status ppu_refine(const struct ppu_preparation *preparation, struct ppu_finished *finished,
                      const char *name, const struct ppu_notes *notes, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Chooses the column to show, and warns if the result cannot be true. */
ppu_status ppu_check_finished(const struct ppu_preparation *preparation,
                              struct ppu_finished *finished, const struct ppu_notes *notes,
                              struct ppu_error *err) PPU_MUST_CHECK;

/* explain.c: says in one note how the contributions of a group were combined. */
ppu_status ppu_explain(const struct ppu_contributions *group, const struct ppu_combiner *combiner,
                       const struct ppu_profile *result, const struct ppu_notes *notes,
                       struct ppu_error *err) PPU_MUST_CHECK;

/* finish.c: turns groups into finished profiles. */
/* Adds an input. If that fails under -keep_going, the group goes on without it and `*is_added` is
 * false, unless the sum is spoiled. */
ppu_status ppu_add_or_skip(struct ppu_preparation *preparation, struct ppu_combiner *combiner,
                           const struct ppu_addend *addend, bool *is_added, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Appends what the consumer has processed of one group. It is thread-safe. */
ppu_status ppu_finish_group(struct ppu_preparation *preparation, struct ppu_contributions group,
                            size_t jobs, struct ppu_finished_list *finished, struct ppu_error *err)
    PPU_MUST_CHECK;
ppu_status ppu_commit(struct ppu_preparation *preparation, struct ppu_finished_list *finished,
                      struct ppu_error *err) PPU_MUST_CHECK;
/* Finishes and commits every group. The contributions are sorted by their keys. */
ppu_status ppu_finish_groups(struct ppu_preparation *preparation,
                             const struct ppu_contributions *contributions, struct ppu_error *err)
    PPU_MUST_CHECK;

/* contributions.c: makes the contribution of these columns of an input to an upload of `type`. If
 * `type` is 0, they go along in the input's own upload. */
struct ppu_contribution ppu_contribution_of(const struct ppu_preparation *preparation,
                                            struct ppu_input *input, enum ppu_columns columns,
                                            enum ppu_type type);
/* Appends the contribution, and one without weight for each duplicate of its input. */
ppu_status ppu_contributions_add(const struct ppu_preparation *preparation,
                                 struct ppu_contributions *contributions,
                                 struct ppu_contribution contribution, struct ppu_error *err)
    PPU_MUST_CHECK;

/* overlaps.c: refuses, or warns of, each interval that a growth among the inputs holds already. */
ppu_status ppu_check_overlaps(struct ppu_preparation *preparation, struct ppu_inputs inputs,
                              struct ppu_error *err) PPU_MUST_CHECK;

/* duplicates.c: leaves one input of each snapshot that was saved in several forms. */
void ppu_make_duplicate(struct ppu_input *duplicate, struct ppu_input *kept);
void ppu_find_duplicates(struct ppu_input_range series);

/* paths.c: cuts a path into the parts that could name a process. */
struct ppu_path_part {
    int component; /* Components count from the end of the path, from 0. */
    int word;      /* 0 takes the whole component, 1 its first word, and -1 its last. */
};
/* Returns that part of the path, which is empty if there is none. */
struct ppu_bytes ppu_path_part(const char *path, struct ppu_path_part part);
/* Steps through the parts of `path`; start from the zeroed one, which every path has. */
bool ppu_path_next_part(const char *path, struct ppu_path_part *part);
bool ppu_differ_only_in_digits(struct ppu_bytes a, struct ppu_bytes b);
bool ppu_has_two_digits_in_a_row(struct ppu_bytes part);
bool ppu_is_weekday(struct ppu_bytes part);
/* Tells whether the path has a word such as "allocs" after its last "heap". */
bool ppu_path_says_allocs(const char *path);
struct ppu_bytes ppu_path_folder(const char *path);

/* processes.c: gives each counter of a series its process, or 0 where the evidence does not settle
 * that, and sorts them by process and time. Counters of finished runs become amounts. */
ppu_status ppu_tell_processes_apart(struct ppu_preparation *preparation,
                                    struct ppu_input_range counters, struct ppu_error *err)
    PPU_MUST_CHECK;

/* growth.c: appends the contributions of counters that are sorted by process and time. */
ppu_status ppu_add_growth_contributions(struct ppu_preparation *preparation,
                                        struct ppu_input_range counters, enum ppu_type type,
                                        struct ppu_contributions *contributions,
                                        struct ppu_error *err) PPU_MUST_CHECK;

/* group.c: decides which inputs make one finished profile. Appends their contributions, sorted by
 * group. */
ppu_status ppu_group(struct ppu_preparation *preparation, struct ppu_inputs inputs,
                     struct ppu_contributions *contributions, struct ppu_error *err) PPU_MUST_CHECK;

/* needs.c: records what must have arrived before a rerun can skip an object of a bucket. */
ppu_status ppu_add_object_need(struct ppu_preparation *preparation, struct ppu_object_need need,
                               struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_fetch_object_again(struct ppu_preparation *preparation, uint64_t object,
                                  struct ppu_error *err) PPU_MUST_CHECK;
/* Adds the needs of the contributions, and writes all to the journal. */
ppu_status ppu_record_needs(struct ppu_preparation *preparation,
                            const struct ppu_contributions *contributions, struct ppu_error *err)
    PPU_MUST_CHECK;

/* describe.c: fills in the input's record. `own_time` is the profile's time as it was read. */
void ppu_input_describe(const struct ppu_preparation *preparation, struct ppu_input *input,
                        const struct ppu_origin *origin, int64_t own_time);

/* classify.c: appends an input for each profile in the file, as `model` with the rest filled in. */
struct ppu_chunk_choice {
    const bool *skipped; /* If it is NULL, all chunks are read. */
    size_t count;
};
ppu_status ppu_classify(struct ppu_preparation *preparation, struct ppu_source_file *file,
                        struct ppu_input model, struct ppu_chunk_choice choice,
                        struct ppu_loaded *loaded, struct ppu_inputs *inputs, struct ppu_error *err)
    PPU_MUST_CHECK;

/* gather.c: reads every source into `inputs`. */
ppu_status ppu_gather(struct ppu_preparation *preparation, struct ppu_error *err) PPU_MUST_CHECK;

#endif
