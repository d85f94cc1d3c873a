/* Finds the reader for a file of results by its content. */
#include "base/text.h"
#include "harness/reader.h"

static const struct json_reader {
    const char *name;
    const char *keys[2]; /* Both are in each of its files. */
    char opener;
    ppu_json_reader *read;
} json_readers[] = {
    {"pytest-benchmark", {"\"machine_info\"", "\"benchmarks\""}, '{', ppu_results_read_pytest},
    {"Google Benchmark", {"\"context\"", "\"benchmarks\""}, '{', ppu_results_read_google},
    {"vitest", {"\"filepath\"", "\"groups\""}, '{', ppu_results_read_vitest},
    {"JMH", {"\"primaryMetric\"", "\"benchmark\""}, '[', ppu_results_read_jmh},
    {"criterion", {"\"full_id\"", "\"group_id\""}, '{', ppu_results_read_criterion_name},
    {"criterion", {"\"median_abs_dev\"", "\"mean\""}, '{', ppu_results_read_criterion},
};

/* Google Benchmark and Python write NaN and Infinity, which JSON does not have. */
static void replace_non_numbers(struct ppu_bytes text, struct ppu_buffer *out)
{
    static const char *const words[] = {"NaN", "-NaN", "Infinity", "-Infinity"};
    for (bool is_in_string = false; text.size;) {
        size_t word_size = 0;
        for (size_t i = 0; !is_in_string && i < PPU_COUNT(words); i++) {
            if (*text.data == *words[i] && ppu_bytes_starts(text, words[i])) {
                word_size = strlen(words[i]);
            }
        }
        struct ppu_bytes piece = ppu_bytes_head(text, *text.data == '\\' ? 2 : 1);
        is_in_string ^= *text.data == '"';
        ppu_buffer_add(out, word_size ? PPU_LITERAL("null") : piece);
        text = ppu_bytes_skip(text, word_size ? word_size : piece.size);
    }
}

/* Gives the text from the first line on that starts with `opener`. */
static struct ppu_bytes find_document(struct ppu_bytes text, char opener)
{
    text = ppu_bytes_trim(text);
    while (text.size && *text.data != opener) {
        ppu_bytes_cut(&text, '\n');
    }
    return text;
}

/* Several programs may have written a document each, with other lines between them. */
static ppu_status read_documents(const struct json_reader *reader, struct ppu_results *results,
                                 struct ppu_bytes text, struct ppu_error *err)
{
    PPU_AUTO_BUFFER valid = {0};
    replace_non_numbers(text, &valid);
    PPU_TRY(ppu_buffer_check(&valid, err));
    for (text = ppu_buffer_bytes(&valid); (text = find_document(text, reader->opener)).size;) {
        json_error_t problem;
        PPU_AUTO_JSON *json = json_loadb(
            text.data, text.size, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &problem);
        if (!json) {
            return ppu_fail(err, PPU_FAILED, "the harness may not have run to its end",
                            "the JSON of %s is damaged: %s", reader->name, problem.text);
        }
        if (!reader->read(results, json)) {
            return ppu_out_of_memory(err);
        }
        text = ppu_bytes_skip(text, (size_t)problem.position);
    }
    return PPU_OK;
}

ppu_status ppu_results_read(struct ppu_results *results, const char *path, struct ppu_bytes text,
                            struct ppu_error *err)
{
    PPU_AUTO_BUFFER decoded = {0};
    bool is_whole = ppu_text_decode(&text, &decoded);
    PPU_TRY(ppu_buffer_check(&decoded, err));
    if (!is_whole) {
        return ppu_fail(err, PPU_FAILED, NULL, "its UTF-16 is damaged");
    }
    /* A benchmark may print JSON of its own, so printed results are looked for first. */
    size_t count = results->all.count;
    if (!ppu_results_read_go(results, text) || !ppu_results_read_jmh_log(results, text)) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; results->all.count == count && i < PPU_COUNT(json_readers); i++) {
        const struct json_reader *reader = &json_readers[i];
        if (ppu_bytes_contains(text, reader->keys[0]) &&
            ppu_bytes_contains(text, reader->keys[1])) {
            results->criterion.path = path;
            return read_documents(reader, results, find_document(text, reader->opener), err);
        }
    }
    return PPU_OK;
}
