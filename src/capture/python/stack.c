/* The thread goes on while we read. So the innermost frames, which change within a microsecond,
 * are copied in one system call with the pointer to them, and every frame is checked. A stack that
 * fails a check is read again at once, which gives its time to code that ran very near. */
#include "capture/python/stack.h"

#include "base/hash.h"

#include <string.h>
#include <sys/uio.h>

enum {
    ATTEMPTS = 5,
    DEEPEST = 4096,
    MOST_THREADS = 1 << 16,
    LARGEST_OBJECT = 320, /* We read no more of a thread, a frame or a code object. */
    CODES_KEPT = 8,
    HALF_WINDOW = 1024,
    THREAD_NEXT = 8,
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16,
    FRAME_COPY_INDEX = 72,
    FIRST_INTERNAL_OWNER = 3, /* Such frames mark a call from C, and have no function. */
    POINTER_TAGS = 3,
    RESUMABLE = 0x2a0, /* CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR */
};

/* A copy of some memory of the process. */
struct window {
    uint64_t start;
    size_t size;
    char bytes[2 * HALF_WINDOW];
};

struct walk {
    const struct ppu_python *python;
    struct ppu_python_stack *stack;
    struct window c_stack, frames;
    uint64_t chunk; /* Where the stack's innermost run of frames starts. */
    struct code {
        uint64_t address;
        char bytes[LARGEST_OBJECT];
    } codes[CODES_KEPT]; /* A recursive stack has the same ones again and again. */
    bool is_last_attempt;
};

static uint64_t word_at(const char *object, size_t offset)
{
    uint64_t word;
    memcpy(&word, object + offset, sizeof word);
    return word;
}

static int32_t int_at(const char *object, size_t offset)
{
    int32_t number;
    memcpy(&number, object + offset, sizeof number);
    return number;
}

static bool copy_from(const struct window *window, uint64_t address, void *out, size_t size)
{
    bool is_inside = window->size >= size && address - window->start <= window->size - size;
    if (is_inside) {
        memcpy(out, window->bytes + (address - window->start), size);
    }
    return is_inside;
}

static bool fetch(struct walk *walk, uint64_t address, void *out, size_t size)
{
    /* Outer frames change slowly, so the window moves down to take many of them in one read. */
    struct window *frames = &walk->frames;
    if (frames->size && address >= walk->chunk && address < frames->start) {
        frames->start = PPU_MAX(walk->chunk, address + size - sizeof frames->bytes);
        frames->size = address + size - frames->start;
        if (!ppu_python_read(walk->python->process, frames->start, frames->bytes, frames->size)) {
            frames->size = 0;
        }
    }
    return copy_from(&walk->frames, address, out, size) ||
           copy_from(&walk->c_stack, address, out, size) ||
           ppu_python_read(walk->python->process, address, out, size);
}

static struct iovec remote(uint64_t address, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process. */
    return (struct iovec){(void *)(uintptr_t)address, size};
}

static bool has_cframe(const struct ppu_python_layout *layout)
{
    return layout->minor == 11 || layout->minor == 12;
}

/* `thread` is a recent copy of the PyThreadState at `address`. It tells where to lay the windows:
 * from 3.11 on frames lie one after another, in a chunk whose bounds stand around its top. */
static bool take_snapshot(struct walk *walk, uint64_t address, const char *thread, uint64_t *leaf)
{
    const struct ppu_python_layout *layout = &walk->python->layout;
    struct window *c_stack = &walk->c_stack, *frames = &walk->frames;
    c_stack->size = frames->size = 0;
    if (has_cframe(layout)) {
        c_stack->start = word_at(thread, layout->thread_frame) - HALF_WINDOW;
        c_stack->size = sizeof c_stack->bytes;
    }
    uint64_t top = layout->thread_stack_top ? word_at(thread, layout->thread_stack_top) : 0;
    if (top > HALF_WINDOW) {
        walk->chunk = word_at(thread, layout->thread_stack_top - sizeof top);
        uint64_t limit = word_at(thread, layout->thread_stack_top + sizeof top);
        frames->start = PPU_MAX(walk->chunk, top - HALF_WINDOW);
        frames->size = PPU_MIN(limit - frames->start, sizeof frames->bytes);
    }
    struct iovec ours[] = {
        {leaf, sizeof *leaf}, {c_stack->bytes, c_stack->size}, {frames->bytes, frames->size}};
    struct iovec theirs[] = {remote(address + layout->thread_frame, sizeof *leaf),
                             remote(c_stack->start, c_stack->size),
                             remote(frames->start, frames->size)};
    ssize_t size =
        process_vm_readv(walk->python->process, ours, PPU_COUNT(ours), theirs, PPU_COUNT(ours), 0);
    if (size != (ssize_t)(sizeof *leaf + c_stack->size + frames->size)) {
        c_stack->size = frames->size = 0;
    }
    return size >= (ssize_t)sizeof *leaf &&
           (!has_cframe(layout) || fetch(walk, *leaf + layout->cframe_frame, leaf, sizeof *leaf));
}

/* False if the frame's instruction is none of this code's. */
static bool find_instruction(struct walk *walk, const char *frame, uint64_t address,
                             const char *code, int64_t *offset)
{
    const struct ppu_python_layout *layout = &walk->python->layout;
    if (!layout->code_instructions) {
        *offset = (int64_t)int_at(frame, layout->frame_instruction) * (layout->minor == 10 ? 2 : 1);
        return true;
    }
    uint64_t first = address + layout->code_instructions;
    if (layout->object_padding && layout->minor >= 14 && int_at(frame, FRAME_COPY_INDEX)) {
        /* A list of the threads' copies stands before the instructions, and starts with a size. */
        uint64_t copies = word_at(code, layout->code_instructions - sizeof copies);
        uint64_t index = (uint64_t)int_at(frame, FRAME_COPY_INDEX);
        if (!fetch(walk, copies + (1 + index) * sizeof first, &first, sizeof first)) {
            return false;
        }
    }
    *offset = (int64_t)(word_at(frame, layout->frame_instruction) - first);
    uint64_t count = word_at(code, layout->object_padding + OBJECT_SIZE);
    return *offset >= -2 && *offset / 2 <= (int64_t)count;
}

/* The thread clears the link from a generator to its caller whenever that yields. */
static uint64_t await_caller(const struct walk *walk, uint64_t frame)
{
    uint64_t caller = 0;
    for (int i = 0; !caller && i < 2 * ATTEMPTS; i++) {
        ppu_python_read(walk->python->process, frame + walk->python->layout.frame_caller, &caller,
                        sizeof caller);
    }
    return caller;
}

/* NULL if no code object is there. */
static const char *fetch_code(struct walk *walk, uint64_t address)
{
    const struct ppu_python_layout *layout = &walk->python->layout;
    struct code *code = &walk->codes[ppu_hash_pair(address, 0) % CODES_KEPT];
    size_t size = PPU_MAX(layout->code_instructions, layout->code_lines + sizeof(uint64_t));
    if (code->address != address) {
        bool is_code =
            ppu_python_read(walk->python->process, address, code->bytes, size) &&
            word_at(code->bytes, layout->object_padding + OBJECT_TYPE) == walk->python->code_type;
        code->address = is_code ? address : 0;
    }
    return code->address ? code->bytes : NULL;
}

/* Adds the frame at `*address`, and moves on to its caller. */
static bool add_frame(struct walk *walk, uint64_t *address)
{
    const struct ppu_python_layout *layout = &walk->python->layout;
    char frame[LARGEST_OBJECT];
    size_t frame_size = PPU_MAX(layout->frame_owner + 1, layout->frame_instruction + sizeof(int));
    uint64_t own_address = *address;
    if (!fetch(walk, own_address, frame, frame_size)) {
        return false;
    }
    *address = word_at(frame, layout->frame_caller);
    if (layout->frame_owner && frame[layout->frame_owner] >= FIRST_INTERNAL_OWNER) {
        return true;
    }
    uint64_t code_address = word_at(frame, layout->frame_code) & ~(uint64_t)POINTER_TAGS;
    const char *code = fetch_code(walk, code_address);
    if (!code) {
        return false;
    }
    struct ppu_python_frame found;
    found.first_line = int_at(code, layout->code_first_line);
    if (!found.first_line) {
        return true; /* The interpreter's own code, such as that which returns from __init__. */
    }
    if (!*address && (int_at(code, layout->code_flags) & RESUMABLE) &&
        !(*address = await_caller(walk, own_address)) && !walk->is_last_attempt) {
        return false;
    }
    found.name = word_at(code, layout->code_name);
    found.file = word_at(code, layout->code_file);
    found.lines = word_at(code, layout->code_lines);
    return find_instruction(walk, frame, code_address, code, &found.instruction) &&
           PPU_PUSH(*walk->stack, found);
}

/* Before 3.11 a thread has only the address of its pthread, and 3.11.0 keeps its parent's id after
 * a fork. The C library has the true id, at one place in glibc and another in musl. */
static bool is_thread(const struct walk *walk, const char *thread, pid_t id)
{
#ifdef __aarch64__
    enum { GLIBC = 0xd0, MUSL = 0x20 };
#else
    enum { GLIBC = 0x2d0, MUSL = 0x30 };
#endif
    const struct ppu_python_layout *layout = &walk->python->layout;
    if (layout->minor > 11) {
        return word_at(thread, layout->thread_native_id) == (uint64_t)id;
    }
    char pthread[GLIBC + sizeof(int32_t)];
    uint64_t address = word_at(thread, layout->thread_pthread);
    pid_t process = walk->python->process;
    return (ppu_python_read(process, address, pthread, MUSL + sizeof(int32_t)) &&
            int_at(pthread, MUSL) == id) ||
           (ppu_python_read(process, address, pthread, sizeof pthread) &&
            int_at(pthread, GLIBC) == id);
}

static bool add_frames_in(struct walk *walk, uint64_t interpreter, pid_t id)
{
    const struct ppu_python_layout *layout = &walk->python->layout;
    pid_t process = walk->python->process;
    size_t size = PPU_MAX(layout->thread_pthread, layout->thread_stack_top + sizeof(uint64_t)) +
                  sizeof(uint64_t);
    uint64_t address = 0;
    if (!ppu_python_read(process, interpreter + layout->first_thread, &address, sizeof address)) {
        return false;
    }
    char thread[LARGEST_OBJECT];
    for (int i = 0; address && i < MOST_THREADS; i++, address = word_at(thread, THREAD_NEXT)) {
        if (!ppu_python_read(process, address, thread, size)) {
            return false;
        }
        /* A thread that is starting has the id of its creator, but no frame yet. */
        uint64_t frame = 0;
        if (is_thread(walk, thread, id) && !take_snapshot(walk, address, thread, &frame)) {
            return false;
        }
        for (int depth = 0; frame && depth < DEEPEST; depth++) {
            if (!add_frame(walk, &frame)) {
                return false;
            }
        }
        if (frame && !walk->is_last_attempt) {
            return false;
        }
    }
    return !address;
}

/* A thread that runs a subinterpreter has frames in both. The newer one comes first. */
static bool add_frames(struct walk *walk, pid_t id)
{
    const struct ppu_python *python = walk->python;
    uint64_t link = python->runtime + python->layout.first_interpreter, interpreter = 0;
    for (int i = 0; i < MOST_THREADS; i++, link = interpreter + python->layout.next_interpreter) {
        if (!ppu_python_read(python->process, link, &interpreter, sizeof interpreter)) {
            return false;
        }
        if (!interpreter) {
            return true;
        }
        if (!add_frames_in(walk, interpreter, id)) {
            return false;
        }
    }
    return false;
}

bool ppu_python_read_stack(const struct ppu_python *python, pid_t thread,
                           struct ppu_python_stack *stack)
{
    struct walk walk = {.python = python, .stack = stack};
    for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
        stack->count = 0;
        walk.is_last_attempt = attempt == ATTEMPTS;
        if (add_frames(&walk, thread)) {
            return true;
        }
    }
    return false;
}
