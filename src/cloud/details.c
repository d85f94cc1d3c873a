/* Decodes google.rpc error details. */
#include "base/alloc.h"
#include "base/clock.h"
#include "cloud/refusal.h"

#include <google/rpc/errors.pb-c.h>
#include <stdio.h>

void ppu_refusal_set(struct ppu_refusal *refusal, int code, struct ppu_bytes message)
{
    refusal->code = code;
    message = ppu_bytes_head(message, sizeof refusal->message);
    snprintf(refusal->message, sizeof refusal->message, "%.*s", (int)message.size, message.data);
}

/* A detail can come twice: within the status, and in a trailer of its own. */
static void add_words(struct ppu_refusal *refusal, const char *subject, const char *words)
{
    char phrase[sizeof refusal->details];
    snprintf(phrase, sizeof phrase, "%s%s%s", subject, *subject && *words ? ": " : "", words);
    size_t used = strlen(refusal->details);
    if (!strstr(refusal->details, phrase)) {
        snprintf(refusal->details + used, sizeof refusal->details - used, "%s%s", used ? "; " : "",
                 phrase);
    }
}

static void take_retry_info(struct ppu_refusal *refusal, const ProtobufCMessage *message)
{
    const Google__Protobuf__Duration *delay =
        ((const Google__Rpc__RetryInfo *)message)->retry_delay;
    if (delay && delay->seconds >= 0 && delay->nanos >= 0) {
        refusal->retry_delay =
            PPU_MIN(delay->seconds, 365 * PPU_DAY / PPU_SECOND) * PPU_SECOND + delay->nanos;
    }
}

static void take_error_info(struct ppu_refusal *refusal, const ProtobufCMessage *message)
{
    const Google__Rpc__ErrorInfo *info = (const Google__Rpc__ErrorInfo *)message;
    add_words(refusal, "", info->reason);
    for (size_t i = 0; i < info->n_metadata; i++) {
        const char *key = info->metadata[i]->key;
        if (strncmp(key, "quota_limit", strlen("quota_limit")) == 0 ||
            strcmp(key, "permission") == 0) {
            add_words(refusal, key, info->metadata[i]->value);
        }
    }
}

static void take_quota_failure(struct ppu_refusal *refusal, const ProtobufCMessage *message)
{
    const Google__Rpc__QuotaFailure *failure = (const Google__Rpc__QuotaFailure *)message;
    for (size_t i = 0; i < failure->n_violations; i++) {
        add_words(refusal, failure->violations[i]->subject, failure->violations[i]->description);
    }
}

static void take_bad_request(struct ppu_refusal *refusal, const ProtobufCMessage *message)
{
    const Google__Rpc__BadRequest *bad = (const Google__Rpc__BadRequest *)message;
    for (size_t i = 0; i < bad->n_field_violations; i++) {
        add_words(refusal, bad->field_violations[i]->field, bad->field_violations[i]->description);
    }
}

static void take_help(struct ppu_refusal *refusal, const ProtobufCMessage *message)
{
    const Google__Rpc__Help *help = (const Google__Rpc__Help *)message;
    for (size_t i = 0; i < help->n_links; i++) {
        add_words(refusal, help->links[i]->description, help->links[i]->url);
    }
}

static void take_detail(struct ppu_refusal *refusal, struct ppu_bytes type, struct ppu_bytes value)
{
    static const struct {
        const ProtobufCMessageDescriptor *descriptor;
        void (*take)(struct ppu_refusal *refusal, const ProtobufCMessage *message);
    } kinds[] = {
        {&google__rpc__retry_info__descriptor, take_retry_info},
        {&google__rpc__error_info__descriptor, take_error_info},
        {&google__rpc__quota_failure__descriptor, take_quota_failure},
        {&google__rpc__bad_request__descriptor, take_bad_request},
        {&google__rpc__help__descriptor, take_help},
    };
    for (size_t i = 0; i < PPU_COUNT(kinds); i++) {
        if (!ppu_bytes_is_any_case(type, kinds[i].descriptor->name)) {
            continue;
        }
        ProtobufCMessage *message = protobuf_c_message_unpack(kinds[i].descriptor, NULL, value.size,
                                                              (const uint8_t *)value.data);
        if (message) {
            kinds[i].take(refusal, message);
            protobuf_c_message_free_unpacked(message, NULL);
        }
    }
}

void ppu_refusal_add_trailer(struct ppu_refusal *refusal, struct ppu_bytes key,
                             struct ppu_bytes value)
{
    if (!ppu_bytes_is(key, "grpc-status-details-bin")) {
        if (ppu_bytes_ends(key, "-bin")) {
            take_detail(refusal, ppu_bytes_head(key, key.size - strlen("-bin")), value);
        }
        return;
    }
    Google__Rpc__Status *status =
        google__rpc__status__unpack(NULL, value.size, (const uint8_t *)value.data);
    for (size_t i = 0; status && i < status->n_details; i++) {
        const Google__Protobuf__Any *detail = status->details[i];
        struct ppu_bytes url = ppu_bytes_of(detail->type_url);
        take_detail(refusal, ppu_bytes_cut_last(&url, '/'),
                    (struct ppu_bytes){(const char *)detail->value.data, detail->value.len});
    }
    google__rpc__status__free_unpacked(status, NULL);
}
