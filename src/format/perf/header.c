#include "format/perf/header.h"

#include "base/clock.h"
#include "format/scan.h"

/* A command has at most 15 bytes, so the fields we look for come within this many words. */
enum { MAX_WORDS = 16, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16, LONGEST_COMMAND = 15 };

static bool parse_time(struct ppu_bytes word, int64_t *nanos)
{
    int64_t seconds, fraction;
    if (!ppu_scan_count(&word, &seconds) || !ppu_scan_literal(&word, ".")) {
        return false;
    }
    size_t size = word.size;
    if (!ppu_scan_count(&word, &fraction) || !ppu_bytes_is(word, ":") || size > 10) {
        return false;
    }
    if (seconds >= INT64_MAX / PPU_SECOND) {
        *nanos = PPU_PERF_DUMMY_TIME;
        return true;
    }
    for (size_t digits = size - 1; digits < 9; digits++) {
        fraction *= 10;
    }
    *nanos = seconds * PPU_SECOND + fraction;
    return true;
}

static bool is_thread(struct ppu_bytes word)
{
    int64_t id;
    return ppu_scan_integer(&word, &id) &&
           (!word.size ||
            (ppu_scan_literal(&word, "/") && ppu_scan_integer(&word, &id) && !word.size));
}

static bool is_cpu(struct ppu_bytes word)
{
    int64_t cpu;
    return ppu_scan_literal(&word, "[") && ppu_scan_integer(&word, &cpu) && ppu_bytes_is(word, "]");
}

static bool is_event(struct ppu_bytes word)
{
    return word.size > 1 && word.data[word.size - 1] == ':';
}

static const char *end_of(struct ppu_bytes word)
{
    return word.data + word.size;
}

/* Reads backwards, since only the command can hold spaces. */
static void parse_task(const struct ppu_bytes *words, size_t count, struct ppu_perf_header *header)
{
    count -= count && is_cpu(words[count - 1]);
    header->has_thread = count && is_thread(words[count - 1]);
    count -= header->has_thread;
    if (count) {
        header->command =
            (struct ppu_bytes){words[0].data, (size_t)(end_of(words[count - 1]) - words[0].data)};
    }
}

static void parse_after_time(struct ppu_bytes line, struct ppu_perf_header *header)
{
    struct ppu_bytes rest = line;
    struct ppu_bytes word = ppu_scan_word(&rest);
    if (ppu_is_count(word)) {
        struct ppu_bytes after = rest;
        struct ppu_bytes next = ppu_scan_word(&after);
        /* Otherwise the number is an address that happens to have no letters. */
        if (!next.size || is_event(next) || ppu_is_hex(next)) {
            header->has_period = ppu_scan_count(&word, &header->period);
            line = rest;
            word = next;
            rest = after;
        }
    }
    if (is_event(word)) {
        header->event = ppu_bytes_head(word, word.size - 1);
        line = rest;
    }
    header->rest = ppu_bytes_trim(line);
}

/* Without a time between them, only its padding tells a period from a thread id. */
static bool ends_in_period(const struct ppu_bytes *words, size_t count)
{
    return count >= 2 && ppu_is_count(words[count - 1]) &&
           end_of(words[count - 1]) - end_of(words[count - 2]) > PERIOD_WIDTH;
}

/* Whether a word that reads as a time belongs to the thread's name: the true time still follows. */
static bool is_in_command(struct ppu_bytes line, struct ppu_bytes rest)
{
    if (line.size - rest.size > LONGEST_COMMAND) {
        return false;
    }
    struct ppu_bytes previous = PPU_LITERAL(""), word;
    int64_t nanos;
    for (size_t i = 0; i < MAX_WORDS && (word = ppu_scan_word(&rest)).size; i++, previous = word) {
        if (parse_time(word, &nanos) && (is_thread(previous) || is_cpu(previous))) {
            return true;
        }
    }
    return false;
}

struct ppu_perf_header ppu_perf_header_parse(struct ppu_bytes line)
{
    struct ppu_perf_header header = {
        .command = PPU_LITERAL(""), .event = PPU_LITERAL(""), .rest = PPU_LITERAL("")};
    struct ppu_bytes words[MAX_WORDS];
    size_t count = 0, event = MAX_WORDS;
    for (struct ppu_bytes rest = line;
         count < MAX_WORDS && (words[count] = ppu_scan_word(&rest)).size; count++) {
        if (count && end_of(words[count]) - end_of(words[count - 1]) > ADDRESS_WIDTH &&
            ppu_is_hex(words[count])) {
            header.has_address = true;
            header.rest = ppu_bytes_skip(line, (size_t)(words[count].data - line.data));
            break;
        }
        if (!is_event(words[count])) {
            continue;
        }
        if (parse_time(words[count], &header.nanos) && !is_in_command(line, rest)) {
            header.has_time = true;
            parse_task(words, count, &header);
            parse_after_time(rest, &header);
            return header;
        }
        if (event == MAX_WORDS || event == 0) {
            event = count;
        }
    }
    if (event < count) {
        header.event = ppu_bytes_head(words[event], words[event].size - 1);
        header.rest =
            ppu_bytes_trim(ppu_bytes_skip(line, (size_t)(end_of(words[event]) - line.data)));
        count = event;
    }
    if (ends_in_period(words, count)) {
        header.has_period = ppu_scan_count(&words[--count], &header.period);
    }
    parse_task(words, count, &header);
    return header;
}
