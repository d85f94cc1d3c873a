#include "capture/usage.h"

#include "profile/columns.h"

void ppu_usage_mark(struct ppu_usage *usage, pid_t process, enum ppu_role role)
{
    for (size_t i = 0; i < usage->processes.count; i++) {
        if (usage->processes.items[i].id == process) {
            usage->processes.items[i].role = role;
        }
    }
}

static void mark_below(struct ppu_usage *usage, pid_t process, enum ppu_role role, size_t depth)
{
    /* Process ids are used again, so a long run can make a process its own ancestor. */
    enum { DEEPEST = 32 };
    for (size_t i = 0; i < usage->processes.count && depth < DEEPEST; i++) {
        if (usage->processes.items[i].parent == process) {
            usage->processes.items[i].role = role;
            mark_below(usage, usage->processes.items[i].id, role, depth + 1);
        }
    }
}

void ppu_usage_mark_descendants(struct ppu_usage *usage, pid_t process, enum ppu_role role)
{
    mark_below(usage, process, role, 0);
}

int64_t ppu_usage_total(const struct ppu_usage *usage)
{
    int64_t total = 0;
    for (size_t i = 0; i < usage->processes.count; i++) {
        const struct ppu_process_usage *process = &usage->processes.items[i];
        if (process->role != PPU_ROLE_LEFT_OUT) {
            total += process->cpu_nanos + process->unseen_nanos;
        }
    }
    return total;
}

bool ppu_usage_is_parallel(const struct ppu_usage *usage)
{
    int64_t busy = 0, parallel = 0;
    for (size_t i = 0; i < usage->processes.count; i++) {
        const struct ppu_process_usage *process = &usage->processes.items[i];
        if (process->role != PPU_ROLE_LEFT_OUT) {
            busy += process->busy_nanos;
            parallel += process->parallel_nanos;
        }
    }
    /* A runtime's own threads, such as a collector's, overlap a little with any program. */
    return parallel > busy / 3;
}

/* The last moments of a process that a build tool started are counted with that tool. */
static int64_t most_used(const struct ppu_usage *usage)
{
    int64_t unseen = 0;
    bool has_build_tool = false;
    for (size_t i = 0; i < usage->processes.count; i++) {
        if (usage->processes.items[i].role == PPU_ROLE_LEFT_OUT) {
            unseen += usage->processes.items[i].unseen_nanos;
            has_build_tool = true;
        }
    }
    return ppu_usage_total(usage) + (has_build_tool ? PPU_MAX(unseen, 50 * PPU_MILLISECOND) : 0);
}

int64_t ppu_usage_trim(const struct ppu_usage *usage, struct ppu_profile *profile,
                       int64_t sampled_nanos)
{
    enum { ROUNDING_PERIODS = 3 };
    int64_t most = most_used(usage), period = profile->period;
    if (sampled_nanos <= most + ROUNDING_PERIODS * period) {
        return sampled_nanos;
    }
    size_t column = ppu_column_find(profile, "cpu");
    int64_t total = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t *nanos = &ppu_sample_values(profile, i)[column];
        *nanos = (int64_t)((double)*nanos * (double)most / (double)sampled_nanos);
        total += *nanos;
    }
    return total;
}

/* The processes of one role and one name. */
struct program {
    const char *name;
    enum ppu_role role;
    int64_t cpu_nanos;
};

PPU_NAMED_ARRAY(programs, struct program);

struct completion {
    struct ppu_profile *profile;
    int64_t missing_nanos;
    int64_t largest_nanos;
    struct ppu_unsampled *unsampled;
};

static bool add_to_program(struct programs *programs, const struct ppu_process_usage *process)
{
    for (size_t i = 0; i < programs->count; i++) {
        struct program *program = &programs->items[i];
        if (program->role == process->role && strcmp(program->name, process->name.text) == 0) {
            program->cpu_nanos += process->cpu_nanos;
            return true;
        }
    }
    return PPU_PUSH(*programs,
                    (struct program){process->name.text, process->role, process->cpu_nanos});
}

/* Gives the program as much of the missing time as it can have used, in whole periods. */
static void charge(struct completion *completion, struct program program)
{
    struct ppu_profile *profile = completion->profile;
    int64_t period = profile->period > 0 ? profile->period : PPU_MILLISECOND;
    int64_t count = (PPU_MIN(program.cpu_nanos, completion->missing_nanos) + period / 2) / period;
    if (count <= 0) {
        return;
    }
    int64_t values[PPU_MAX_COLUMNS] = {0};
    size_t counts = ppu_column_find(profile, "samples");
    if (counts != PPU_NO_COLUMN) {
        values[counts] = count;
    }
    values[ppu_column_find(profile, "cpu")] = count * period;
    bool is_named = program.name && *program.name;
    uint32_t frames[] = {
        ppu_profile_frame(profile, PPU_LITERAL(PPU_NOT_SAMPLED), PPU_LITERAL(""), 0),
        is_named ? ppu_profile_frame(profile, ppu_bytes_of(program.name), PPU_LITERAL(""), 0) : 0};
    ppu_profile_add_sample(profile, frames, is_named ? 2 : 1, 0, values);
    completion->missing_nanos -= count * period;
    struct ppu_unsampled *unsampled = completion->unsampled;
    unsampled->nanos += count * period;
    if (count * period > completion->largest_nanos) {
        completion->largest_nanos = count * period;
        unsampled->most_in = is_named ? program.name : NULL;
        unsampled->is_most_in_unsampled_process = program.role == PPU_ROLE_UNSAMPLED;
    }
}

/* The sampled program that is sure to hold most of the rest, since all others used too little. */
static const char *name_the_rest(const struct programs *programs, int64_t missing_nanos)
{
    struct program largest = {0};
    int64_t total = 0;
    for (size_t i = 0; i < programs->count; i++) {
        struct program program = programs->items[i];
        if (program.role == PPU_ROLE_SAMPLED) {
            total += program.cpu_nanos;
            largest = program.cpu_nanos > largest.cpu_nanos ? program : largest;
        }
    }
    return total - largest.cpu_nanos <= missing_nanos / 4 ? largest.name : NULL;
}

ppu_status ppu_usage_complete(const struct ppu_usage *usage, struct ppu_profile *profile,
                              int64_t sampled_nanos, struct ppu_unsampled *unsampled,
                              struct ppu_error *err)
{
    *unsampled = (struct ppu_unsampled){0};
    PPU_AUTO_ARRAY struct programs programs = {0};
    struct completion completion = {profile, .unsampled = unsampled,
                                    .missing_nanos = ppu_usage_total(usage) - sampled_nanos};
    struct program unseen = {.role = PPU_ROLE_UNSAMPLED};
    for (size_t i = 0; i < usage->processes.count; i++) {
        const struct ppu_process_usage *process = &usage->processes.items[i];
        unseen.cpu_nanos += process->role == PPU_ROLE_LEFT_OUT ? 0 : process->unseen_nanos;
        if (!add_to_program(&programs, process)) {
            return ppu_out_of_memory(err);
        }
    }
    for (size_t i = 0; i < programs.count; i++) {
        if (programs.items[i].role == PPU_ROLE_UNSAMPLED) {
            charge(&completion, programs.items[i]);
        }
    }
    charge(&completion, unseen);
    const char *rest = name_the_rest(&programs, completion.missing_nanos);
    charge(&completion, (struct program){rest, PPU_ROLE_SAMPLED, INT64_MAX});
    return ppu_profile_check(profile, err);
}
