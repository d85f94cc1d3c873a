/* Turns the pattern of -layout into a regular expression, with one group for each capture. */
#include "source/layout.h"

#include "cloud/api.h"
#include "source/glob.h"
#include "source/time_format.h"

#include <strings.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MOST_CAPTURES = 32, MOST_STEPS = 1000000 };
enum field { FIELD_SERVICE, FIELD_LABEL, FIELD_TYPE, FIELD_INSTANCE, FIELD_TIME };
enum greed { GREEDY, LAZY, GREED_COUNT };

/* These are the API's names and those of Go's files. A word comes before any that it starts
 * with. */
static const struct {
    const char *word;
    enum ppu_type type;
    enum ppu_variant variant;
} type_words[] = {{"cpu", PPU_TYPE_CPU, 0},
                  {"profile", PPU_TYPE_CPU, 0},
                  {"wall", PPU_TYPE_WALL, 0},
                  {"heap_alloc", PPU_TYPE_HEAP_ALLOC, 0},
                  {"allocs", PPU_TYPE_HEAP_ALLOC, 0},
                  {"peak_heap", PPU_TYPE_PEAK_HEAP, 0},
                  {"heap", PPU_TYPE_HEAP, 0},
                  {"mem", PPU_TYPE_HEAP, 0},
                  {"threads", PPU_TYPE_THREADS, 0},
                  {"threadcreate", PPU_TYPE_THREADS, PPU_VARIANT_THREADCREATE},
                  {"goroutine", PPU_TYPE_THREADS, PPU_VARIANT_GOROUTINE},
                  {"contention", PPU_TYPE_CONTENTION, 0},
                  {"mutex", PPU_TYPE_CONTENTION, PPU_VARIANT_MUTEX},
                  {"block", PPU_TYPE_CONTENTION, PPU_VARIANT_BLOCK}};

struct capture {
    enum field field;
    const char *name; /* For a label, this is the label's name. */
    struct ppu_buffer text;
};

struct ppu_layout {
    const char *pattern;
    struct ppu_layout_traits traits;
    struct capture captures[MOST_CAPTURES];
    size_t count;
    struct ppu_arena names;
    struct ppu_buffer time_format; /* It joins the formats of all captures with slashes. */
    struct ppu_pair labels[MOST_CAPTURES];
    pcre2_code *codes[GREED_COUNT];
    pcre2_match_data *matches[GREED_COUNT];
    pcre2_match_context *limits;
};

void ppu_layout_free(struct ppu_layout *layout)
{
    if (!layout) {
        return;
    }
    for (size_t i = 0; i < layout->count; i++) {
        ppu_buffer_free(&layout->captures[i].text);
    }
    for (size_t i = 0; i < GREED_COUNT; i++) {
        pcre2_code_free(layout->codes[i]);
        pcre2_match_data_free(layout->matches[i]);
    }
    pcre2_match_context_free(layout->limits);
    ppu_arena_free(&layout->names);
    ppu_buffer_free(&layout->time_format);
    free(layout);
}

struct ppu_layout_traits ppu_layout_traits(const struct ppu_layout *layout)
{
    return layout->traits;
}

static ppu_status add_time(struct ppu_layout *layout, struct ppu_bytes format,
                           struct ppu_buffer *regex, struct ppu_error *err)
{
    ppu_buffer_puts(&layout->time_format, layout->traits.has_time ? "/" : "");
    ppu_buffer_add(&layout->time_format, format);
    layout->traits.has_time = true;
    return ppu_time_format_add_regex(regex, format, err);
}

static void add_types(struct ppu_buffer *regex)
{
    for (size_t i = 0; i < PPU_COUNT(type_words); i++) {
        ppu_buffer_printf(regex, "%s%s", i ? "|" : "(?i)", type_words[i].word);
    }
}

static ppu_status name_capture(struct ppu_layout *layout, struct ppu_bytes inside,
                               struct capture *capture, struct ppu_error *err)
{
    bool is_label = ppu_bytes_starts(inside, "label:");
    capture->name = ppu_arena_copy(&layout->names, ppu_bytes_skip(inside, is_label ? 6 : 0));
    if (!capture->name) {
        return ppu_out_of_memory(err);
    }
    if (is_label || ppu_bytes_is(inside, "version") || ppu_bytes_is(inside, "zone")) {
        capture->field = FIELD_LABEL;
        layout->traits.has_version |= strcmp(capture->name, "version") == 0;
        return ppu_labels_check(&(struct ppu_pairs){&(struct ppu_pair){capture->name, ""}, 1, 0},
                                err);
    }
    capture->field = ppu_bytes_is(inside, "service")    ? FIELD_SERVICE
                     : ppu_bytes_is(inside, "type")     ? FIELD_TYPE
                     : ppu_bytes_is(inside, "instance") ? FIELD_INSTANCE
                                                        : FIELD_TIME;
    return capture->field != FIELD_TIME || ppu_bytes_starts(inside, "time:")
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE,
                          "it may have {service}, {version}, {zone}, {instance}, {type}, "
                          "{label:NAME} and {time:FORMAT}",
                          "{%.*s} is no capture", PPU_BYTES_ARG(inside));
}

static ppu_status add_capture(struct ppu_layout *layout, struct ppu_bytes inside,
                              struct ppu_buffer *regex, struct ppu_error *err)
{
    if (layout->count == MOST_CAPTURES) {
        return ppu_fail(err, PPU_USAGE, NULL, "it has more than %d captures", MOST_CAPTURES);
    }
    struct capture *capture = &layout->captures[layout->count++];
    PPU_TRY(name_capture(layout, inside, capture, err));
    for (const struct capture *other = layout->captures; other < capture; other++) {
        if (other->field == capture->field && strcmp(other->name, capture->name) == 0) {
            return ppu_fail(err, PPU_USAGE, "write * for one of them", "it has {%.*s} twice",
                            PPU_BYTES_ARG(inside));
        }
    }
    ppu_buffer_putc(regex, '(');
    if (capture->field == FIELD_TIME) {
        PPU_TRY(add_time(layout, ppu_bytes_skip(inside, strlen("time:")), regex, err));
    } else if (capture->field == FIELD_TYPE) {
        add_types(regex);
    } else {
        layout->traits.has_deployment |= capture->field != FIELD_INSTANCE;
        ppu_buffer_puts(regex, "[^/\\0]+");
    }
    ppu_buffer_putc(regex, ')');
    return PPU_OK;
}

static ppu_status translate(struct ppu_layout *layout, struct ppu_buffer *regex,
                            struct ppu_error *err)
{
    for (const char *at = layout->pattern; *at;) {
        if (*at != '{') {
            at += ppu_glob_add_part(at, PPU_MEMBER_MARK, regex);
            continue;
        }
        const char *end = strchr(at, '}');
        if (!end) {
            return ppu_fail(err, PPU_USAGE, NULL, "a { is not closed");
        }
        PPU_TRY(
            add_capture(layout, (struct ppu_bytes){at + 1, (size_t)(end - at - 1)}, regex, err));
        at = end + 1;
    }
    if (!layout->count) {
        return ppu_fail(err, PPU_USAGE, "for example -layout '{service}/*'; -include selects files",
                        "it captures nothing");
    }
    layout->traits.has_open_end = ppu_bytes_ends(ppu_bytes_of(layout->pattern), "**");
    const char *time_format = ppu_buffer_text(&layout->time_format);
    PPU_TRY(ppu_buffer_check(&layout->time_format, err));
    if (layout->traits.has_time) {
        PPU_TRY(ppu_time_format_check(time_format, err));
    }
    return ppu_buffer_check(regex, err);
}

ppu_status ppu_layout_new(const char *pattern, struct ppu_layout **layout, struct ppu_error *err)
{
    PPU_AUTO(ppu_layout_drop) struct ppu_layout *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh || !(fresh->limits = pcre2_match_context_create(NULL))) {
        return ppu_out_of_memory(err);
    }
    pcre2_set_match_limit(fresh->limits, MOST_STEPS);
    fresh->pattern = pattern;
    PPU_AUTO_BUFFER regex = {0};
    PPU_TRY_AT(translate(fresh, &regex, err), err, "-layout");
    for (size_t i = 0; i < GREED_COUNT; i++) {
        uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL;
        fresh->codes[i] = pcre2_compile((PCRE2_SPTR)regex.data, regex.size,
                                        options | (i == LAZY ? PCRE2_UNGREEDY : 0), &(int){0},
                                        &(PCRE2_SIZE){0}, NULL);
        if (!fresh->codes[i]) {
            return ppu_fail(err, PPU_USAGE, NULL, "-layout: \"%.200s\" is not a glob", pattern);
        }
        fresh->matches[i] = pcre2_match_data_create_from_pattern(fresh->codes[i], NULL);
        if (!fresh->matches[i]) {
            return ppu_out_of_memory(err);
        }
    }
    *layout = PPU_TAKE(fresh);
    return PPU_OK;
}

static bool matches_from(struct ppu_layout *layout, enum greed greed, struct ppu_bytes path,
                         size_t start)
{
    return (start == 0 || path.data[start - 1] == '/' || path.data[start - 1] == PPU_MEMBER_MARK) &&
           pcre2_match(layout->codes[greed], (PCRE2_SPTR)path.data, path.size, start, 0,
                       layout->matches[greed], layout->limits) > 0;
}

static bool find_tail(struct ppu_layout *layout, struct ppu_bytes path, size_t root)
{
    for (size_t i = 0; i < path.size; i++) {
        size_t start = root + i < path.size ? root + i : path.size - 1 - i;
        if (matches_from(layout, GREEDY, path, start)) {
            return matches_from(layout, LAZY, path, start);
        }
    }
    return false;
}

static struct ppu_bytes group(const struct ppu_layout *layout, enum greed greed,
                              struct ppu_bytes path, size_t index)
{
    const PCRE2_SIZE *span = pcre2_get_ovector_pointer(layout->matches[greed]) + 2 * (index + 1);
    return (struct ppu_bytes){path.data + span[0], span[1] - span[0]};
}

static void take_capture(const struct capture *capture, struct ppu_captures *captures,
                         struct ppu_buffer *time)
{
    const char *text = capture->text.data;
    if (capture->field == FIELD_SERVICE) {
        captures->service = text;
    } else if (capture->field == FIELD_INSTANCE) {
        captures->instance = text;
    } else if (capture->field == FIELD_LABEL) {
        captures->labels.items[captures->labels.count++] = (struct ppu_pair){capture->name, text};
    } else if (capture->field == FIELD_TIME) {
        ppu_buffer_printf(time, "%s%s", time->size ? "/" : "", text);
    }
    for (size_t i = 0; capture->field == FIELD_TYPE && i < PPU_COUNT(type_words); i++) {
        if (strcasecmp(text, type_words[i].word) == 0) {
            captures->type = type_words[i].type;
            captures->variant = type_words[i].variant;
        }
    }
}

ppu_status ppu_layout_match(struct ppu_layout *layout, struct ppu_bytes path, size_t root,
                            struct ppu_captures *captures, struct ppu_error *err)
{
    if (!find_tail(layout, path, root)) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "mend the pattern, or leave the file out with -include or -keep_going",
                        "its path does not match -layout '%.300s'", layout->pattern);
    }
    *captures = (struct ppu_captures){.labels.items = layout->labels};
    PPU_AUTO_BUFFER time = {0};
    for (size_t i = 0; i < layout->count; i++) {
        struct capture *capture = &layout->captures[i];
        struct ppu_bytes longest = group(layout, GREEDY, path, i);
        struct ppu_bytes shortest = group(layout, LAZY, path, i);
        if (!ppu_bytes_equal(longest, shortest)) {
            return ppu_fail(err, PPU_BAD_PROFILE, "spell out more of the name beside the capture",
                            "-layout is ambiguous here: {%s} could be \"%.*s\" or \"%.*s\"",
                            capture->name, PPU_BYTES_ARG(shortest), PPU_BYTES_ARG(longest));
        }
        capture->text.size = 0;
        ppu_buffer_add(&capture->text, longest);
        ppu_buffer_text(&capture->text);
        PPU_TRY(ppu_buffer_check(&capture->text, err));
        take_capture(capture, captures, &time);
    }
    PPU_TRY(ppu_buffer_check(&time, err));
    if (time.size && !ppu_time_format_parse(ppu_buffer_text(&layout->time_format),
                                            ppu_buffer_text(&time), &captures->time_nanos)) {
        return ppu_fail(err, PPU_BAD_PROFILE, NULL, "\"%.100s\" in its path is no time as %.100s",
                        ppu_buffer_text(&time), ppu_buffer_text(&layout->time_format));
    }
    return PPU_OK;
}
