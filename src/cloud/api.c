#include "cloud/api.h"

#include "base/text.h"
#include "profile/type.h"

enum {
    SHORTEST_PROJECT = 6,
    LONGEST_PROJECT = 63,
    LONGEST_SERVICE = 255,
    LONGEST_LABEL_NAME = 63,
    LONGEST_LABEL_VALUE = 512,
    MOST_LABEL_BYTES = 1024,
};

static bool is_lower_or_digit(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

/* Lower-case letters and digits, with any of `inner` between them. */
static bool is_name(const char *text, const char *inner, size_t longest)
{
    size_t size = strlen(text);
    for (size_t i = 0; i < size; i++) {
        if (!is_lower_or_digit(text[i]) && (i == 0 || i + 1 == size || !strchr(inner, text[i]))) {
            return false;
        }
    }
    return size > 0 && size <= longest;
}

/* The nearest text that is_name accepts; empty if nothing of `text` can stay. */
static void suggest_name(const char *text, const char *inner, size_t longest, char *out)
{
    size_t size = 0;
    for (; *text && size < longest; text++) {
        char c = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
        if (is_lower_or_digit(c) || (size && strchr(inner, c))) {
            out[size++] = c;
        } else if (size && is_lower_or_digit(out[size - 1])) {
            out[size++] = '-';
        }
    }
    while (size && !is_lower_or_digit(out[size - 1])) {
        size--;
    }
    out[size] = '\0';
}

ppu_status ppu_project_check(const char *project, struct ppu_error *err)
{
    if (is_name(project, "-:.", LONGEST_PROJECT) && strlen(project) >= SHORTEST_PROJECT &&
        project[0] >= 'a') {
        return PPU_OK;
    }
    bool is_number = *project && !project[strspn(project, "0123456789")];
    return ppu_fail(err, PPU_USAGE,
                    is_number ? "that is a project number; `gcloud projects list` shows its id"
                              : "a project id has 6 to 63 lower-case letters, digits and hyphens, "
                                "and starts with a letter",
                    "\"%.100s\" is not a valid project id", project);
}

ppu_status ppu_service_check(const char *service, struct ppu_error *err)
{
    if (is_name(service, "-_.", LONGEST_SERVICE)) {
        return PPU_OK;
    }
    char nearest[LONGEST_SERVICE + 1];
    suggest_name(service, "-_.", LONGEST_SERVICE, nearest);
    ppu_error_set(
        err, PPU_USAGE, NULL,
        "\"%.300s\" is not a valid service name: it may have up to 255 lower-case letters "
        "and digits, with '-', '_' or '.' between them",
        service);
    ppu_error_hint(err, "try -service=%s", *nearest ? nearest : "my-service");
    return PPU_USAGE;
}

static ppu_status check_label(struct ppu_pair label, struct ppu_error *err)
{
    if (!is_name(label.name, "-", LONGEST_LABEL_NAME)) {
        char nearest[LONGEST_LABEL_NAME + 1];
        suggest_name(label.name, "-", LONGEST_LABEL_NAME, nearest);
        ppu_error_set(
            err, PPU_USAGE, NULL,
            "\"%.100s\" is not a valid label name: it may have up to 63 lower-case letters "
            "and digits, with '-' between them",
            label.name);
        ppu_error_hint(err, "try %s", *nearest ? nearest : "a name such as branch");
        return PPU_USAGE;
    }
    if (strlen(label.value) > LONGEST_LABEL_VALUE) {
        return ppu_fail(err, PPU_USAGE, NULL,
                        "the value of the label %s has %zu bytes; the limit is %d", label.name,
                        strlen(label.value), LONGEST_LABEL_VALUE);
    }
    if (!ppu_utf8_valid(ppu_bytes_of(label.value))) {
        return ppu_fail(err, PPU_USAGE, NULL, "the value of the label %s is not valid UTF-8",
                        label.name);
    }
    return PPU_OK;
}

ppu_status ppu_labels_check(const struct ppu_pairs *labels, struct ppu_error *err)
{
    size_t total = 0;
    for (size_t i = 0; i < labels->count; i++) {
        PPU_TRY(check_label(labels->items[i], err));
        total += strlen(labels->items[i].name) + strlen(labels->items[i].value);
    }
    if (total > MOST_LABEL_BYTES) {
        return ppu_fail(err, PPU_USAGE, "the version, zone and language count as labels too",
                        "the labels have %zu bytes together; the limit is %d", total,
                        MOST_LABEL_BYTES);
    }
    return PPU_OK;
}

/* The console writes ~XX where a URL would have %XX. */
static void add_escaped(struct ppu_buffer *out, const char *key, const char *text)
{
    ppu_buffer_puts(out, *text ? key : "");
    for (; *text; text++) {
        if (is_lower_or_digit(*text) || (*text >= 'A' && *text <= 'Z') || strchr("._-", *text)) {
            ppu_buffer_putc(out, *text);
        } else {
            ppu_buffer_printf(out, "~%02x", (uint8_t)*text);
        }
    }
}

void ppu_console_link(const struct ppu_deployment *deployment, enum ppu_type type, int64_t age,
                      struct ppu_buffer *out)
{
    /* The console opens on 7 days; widen it while the profile is still well within them. */
    bool widen = age > PPU_HOUR;
    ppu_buffer_printf(out, "https://console.cloud.google.com/profiler%s",
                      widen ? ";timespan=30d" : "");
    add_escaped(out, "/", deployment->service);
    add_escaped(out, ";type=", ppu_type_name(type));
    add_escaped(out, ";zone=", ppu_pairs_get(&deployment->labels, "zone"));
    add_escaped(out, ";version=", ppu_pairs_get(&deployment->labels, "version"));
    ppu_buffer_puts(out, "?project=");
    ppu_escape_url(out, ppu_bytes_of(deployment->project), "-.:");
}
