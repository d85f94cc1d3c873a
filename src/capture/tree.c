/* A look misses a process that lives only between two looks, and the last moments of any other.
 * The kernel adds those to the parent that waits for it, so they are counted there, as unseen. */
#include "capture/tree.h"

#include "format/scan.h"

#include <dirent.h>
#include <stdio.h>

#define THOROUGH_INTERVAL (45 * PPU_MILLISECOND)

enum { MOST_QUICK_LOOKS = 4 };

struct look {
    struct ppu_tree *tree;
    ppu_thread_visitor *visit;
    void *context;
    bool is_thorough; /* It also reads what a sampler does not need at each look. */
};

static void free_process(struct ppu_tree_process *process)
{
    free(process->threads.items);
    free(process->state);
    free(process);
}

void ppu_tree_free(struct ppu_tree *tree)
{
    for (size_t i = 0; i < tree->processes.count; i++) {
        free_process(tree->processes.items[i]);
    }
    free(tree->processes.items);
    free(tree->ended.processes.items);
    ppu_buffer_free(&tree->text);
}

static struct ppu_tree_process *find_process(const struct ppu_tree *tree, pid_t id)
{
    for (size_t i = 0; i < tree->processes.count; i++) {
        if (tree->processes.items[i]->id == id) {
            return tree->processes.items[i];
        }
    }
    return NULL;
}

static void add_process(struct ppu_tree *tree, pid_t id, pid_t parent)
{
    struct ppu_tree_process *process = find_process(tree, id);
    if (!process) {
        process = ppu_calloc(1, sizeof *process);
        if (!process || !PPU_PUSH(tree->processes, process)) {
            free(process);
            tree->lacks_memory = true;
            return;
        }
        *process = (struct ppu_tree_process){.id = id, .parent = parent};
        tree->last_birth = ppu_clock_steady();
    }
}

void ppu_tree_begin(struct ppu_tree *tree, pid_t keeper, pid_t command)
{
    *tree = (struct ppu_tree){.command = command, .last_thorough_look = ppu_clock_steady()};
    add_process(tree, keeper, 0);
    add_process(tree, command, keeper);
}

static void add_children(struct ppu_tree *tree, pid_t process, pid_t thread)
{
    ppu_proc_read(&tree->text, "%d/task/%d/children", process, thread);
    struct ppu_bytes rest = ppu_buffer_bytes(&tree->text);
    for (int64_t child; ppu_scan_count(&rest, &child);) {
        add_process(tree, (pid_t)child, process);
    }
}

/* Moves the thread to `place` in the list, or adds it there. Those before it are in place. */
static struct ppu_tree_thread *place_thread(struct ppu_tree_process *process, pid_t id,
                                            size_t place)
{
    size_t at = place;
    while (at < process->threads.count && process->threads.items[at].id != id) {
        at++;
    }
    if (at == process->threads.count &&
        !PPU_PUSH(process->threads, (struct ppu_tree_thread){.id = id})) {
        return NULL;
    }
    PPU_SWAP(process->threads.items[at], process->threads.items[place]);
    return &process->threads.items[place];
}

/* True if the thread has run. */
static bool look_at_thread(const struct look *look, struct ppu_tree_process *process,
                           struct ppu_tree_thread *thread)
{
    struct ppu_thread_times times, before = thread->times;
    /* A kernel that keeps no such times still tells the children. */
    bool has_times = ppu_proc_thread_times(process->id, thread->id, &times);
    if (has_times && times.cpu_nanos == before.cpu_nanos && times.turns == before.turns) {
        return false;
    }
    if (has_times) {
        thread->recent_nanos = times.cpu_nanos - before.cpu_nanos;
        thread->times = times;
    }
    if (has_times && look->visit) {
        look->visit(look->context, process, thread);
    }
    return true;
}

/* True if any thread has run or ended. */
static bool look_at_threads(const struct look *look, struct ppu_tree_process *process)
{
    struct ppu_short_text path;
    snprintf(path.text, sizeof path.text, "/proc/%d/task", process->id);
    DIR *folder = opendir(path.text);
    size_t count = 0;
    int64_t live_nanos = 0;
    bool has_run = false;
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        struct ppu_tree_thread *thread = id ? place_thread(process, id, count) : NULL;
        look->tree->lacks_memory |= id && !thread;
        if (thread && look_at_thread(look, process, thread)) {
            has_run = thread->is_runnable = true;
            add_children(look->tree, process->id, id);
        }
        /* The first thread is always asked, since it may be awake without having run yet. */
        if (thread && look->is_thorough && (thread->is_runnable || id == process->id)) {
            char state = ppu_proc_thread_stat(process->id, id).state;
            /* The command is not waiting while its end is on the way to us. */
            thread->is_runnable = state == 'R' || (id == look->tree->command && state == 'Z');
            process->runnable_count += thread->is_runnable;
        }
        live_nanos += thread ? thread->times.cpu_nanos : 0;
        count += thread != NULL;
    }
    if (folder) {
        closedir(folder);
    }
    if (process->threads.count > count) {
        /* The first thread inherits the children of one that ends. */
        add_children(look->tree, process->id, process->id);
        has_run = true;
    }
    while (process->threads.count > count) {
        process->charged_nanos += process->threads.items[--process->threads.count].charged_nanos;
    }
    process->stray_nanos = PPU_MAX(process->cpu_nanos - live_nanos - process->charged_nanos, 0);
    return has_run;
}

static void read_reaped_time(struct ppu_tree_process *process)
{
    int64_t reaped_nanos = ppu_proc_thread_stat(process->id, process->id).reaped_nanos;
    process->reaped_nanos = PPU_MAX(process->reaped_nanos, reaped_nanos);
}

static void look_at_process(const struct look *look, struct ppu_tree_process *process)
{
    int64_t cpu_nanos = ppu_proc_cpu_nanos(process->id);
    process->runnable_count = 0;
    process->has_ended = cpu_nanos < process->cpu_nanos;
    if (process->has_ended) {
        return;
    }
    process->cpu_nanos = cpu_nanos;
    process->has_run |= look_at_threads(look, process);
    /* A young process may be about to exec, or to end. */
    if (process->has_run && (look->is_thorough || cpu_nanos < THOROUGH_INTERVAL)) {
        read_reaped_time(process);
        ppu_proc_name(process->id, &process->name);
        process->has_run = false;
    }
}

/* Gives what the process has used since this was last called. */
static struct ppu_process_usage take_usage(struct ppu_tree_process *process)
{
    int64_t unseen = process->reaped_nanos - process->reaped_seen_nanos;
    struct ppu_process_usage usage = {process->id,
                                      process->parent,
                                      process->name,
                                      process->cpu_nanos - process->told_nanos,
                                      PPU_MAX(unseen - process->told_unseen_nanos, 0),
                                      process->role,
                                      process->busy_nanos,
                                      process->parallel_nanos};
    process->busy_nanos = process->parallel_nanos = 0;
    process->told_nanos += usage.cpu_nanos;
    process->told_unseen_nanos += usage.unseen_nanos;
    return usage;
}

/* Children go first, so that a parent that has ended with them hands their time on. */
static void remove_ended(struct ppu_tree *tree)
{
    for (size_t i = tree->processes.count; i-- > 1;) {
        struct ppu_tree_process *process = tree->processes.items[i];
        if (!process->has_ended) {
            continue;
        }
        tree->lacks_memory |= !PPU_PUSH(tree->ended.processes, take_usage(process));
        struct ppu_tree_process *parent = find_process(tree, process->parent);
        (parent ? parent : tree->processes.items[0])->reaped_seen_nanos +=
            process->cpu_nanos + process->reaped_seen_nanos + process->told_unseen_nanos;
        free_process(process);
        memmove(tree->processes.items + i, tree->processes.items + i + 1,
                (--tree->processes.count - i) * sizeof(struct ppu_tree_process *));
    }
}

/* Takes the threads' states to have lasted since they were last read. */
static void add_up_states(struct ppu_tree *tree)
{
    int64_t now = ppu_clock_steady(), elapsed = now - tree->last_thorough_look;
    size_t runnable_count = 0;
    bool is_changing = tree->processes.count == 1;
    for (size_t i = 1; i < tree->processes.count; i++) {
        runnable_count += tree->processes.items[i]->runnable_count;
        is_changing |= tree->processes.items[i]->has_ended;
    }
    for (size_t i = 1; i < tree->processes.count; i++) {
        struct ppu_tree_process *process = tree->processes.items[i];
        process->busy_nanos += process->runnable_count ? elapsed : 0;
        process->parallel_nanos += process->runnable_count && runnable_count > 1 ? elapsed : 0;
    }
    /* A process that has just ended was most likely running until then. */
    tree->ended.waiting_nanos += runnable_count || is_changing ? 0 : elapsed;
    tree->last_thorough_look = now;
}

void ppu_tree_look(struct ppu_tree *tree, ppu_thread_visitor *visit, void *context)
{
    if (tree->lacks_memory) {
        return;
    }
    struct look look = {tree, visit, context,
                        !visit || tree->quick_looks == MOST_QUICK_LOOKS ||
                            ppu_clock_steady() - tree->last_thorough_look >= THOROUGH_INTERVAL};
    tree->quick_looks = look.is_thorough ? 0 : tree->quick_looks + 1;
    struct ppu_tree_process *keeper = tree->processes.items[0];
    if (look.is_thorough) {
        read_reaped_time(keeper);
        add_children(tree, keeper->id, keeper->id);
    }
    for (size_t i = 1; i < tree->processes.count; i++) {
        look_at_process(&look, tree->processes.items[i]);
    }
    if (look.is_thorough) {
        add_up_states(tree);
    }
    remove_ended(tree);
}

ppu_status ppu_tree_end_round(struct ppu_tree *tree, int64_t reaped_nanos, struct ppu_usage *usage,
                              struct ppu_error *err)
{
    if (tree->lacks_memory || !PPU_RESERVE(tree->ended.processes, tree->processes.count)) {
        return ppu_out_of_memory(err);
    }
    PPU_SWAP(*usage, tree->ended);
    tree->ended.processes.count = 0;
    tree->ended.waiting_nanos = 0;
    for (size_t i = 1; i < tree->processes.count; i++) {
        usage->processes.items[usage->processes.count++] = take_usage(tree->processes.items[i]);
    }
    /* What only the keeper saw is mostly the command's last moments. */
    struct ppu_tree_process *keeper = tree->processes.items[0];
    keeper->reaped_nanos = PPU_MAX(keeper->reaped_nanos, reaped_nanos);
    for (size_t i = 0; i < usage->processes.count; i++) {
        if (usage->processes.items[i].id == tree->command) {
            usage->processes.items[i].cpu_nanos += take_usage(keeper).unseen_nanos;
        }
    }
    return PPU_OK;
}
