/* What a failed call means: whether to try again, and what the user can do. */
#ifndef PPU_CLOUD_REFUSAL_H
#define PPU_CLOUD_REFUSAL_H

#include "base/bytes.h"
#include "base/error.h"

/* gRPC's status codes, so far as they are told apart. */
enum ppu_rpc_code {
    PPU_RPC_OK = 0,
    PPU_RPC_CANCELLED = 1,
    PPU_RPC_UNKNOWN = 2,
    PPU_RPC_INVALID_ARGUMENT = 3,
    PPU_RPC_DEADLINE_EXCEEDED = 4,
    PPU_RPC_NOT_FOUND = 5,
    PPU_RPC_ALREADY_EXISTS = 6,
    PPU_RPC_PERMISSION_DENIED = 7,
    PPU_RPC_RESOURCE_EXHAUSTED = 8,
    PPU_RPC_ABORTED = 10,
    PPU_RPC_UNIMPLEMENTED = 12,
    PPU_RPC_INTERNAL = 13,
    PPU_RPC_UNAVAILABLE = 14,
    PPU_RPC_UNAUTHENTICATED = 16,
};

/* Start from zeroed. Holds no pointers. */
struct ppu_refusal {
    int code;
    char message[512];
    char details[384];   /* The error's details, in words. */
    int64_t retry_delay; /* From RetryInfo; 0 if there was none. */
};

void ppu_refusal_set(struct ppu_refusal *refusal, int code, struct ppu_bytes message);
/* Decodes a trailer if it holds error details. Anything malformed is ignored. */
void ppu_refusal_add_trailer(struct ppu_refusal *refusal, struct ppu_bytes key,
                             struct ppu_bytes value);

/* Who asked what. Strings are never NULL. */
struct ppu_caller {
    const char *address;
    const char *project;
    const char *identity;
    const char *quota_project;
    const char *proxy;
    bool direct_federation;
    bool listing;
};

/* Fills `err`, with PPU_TRANSIENT if the same request is worth retrying. */
ppu_status ppu_refusal_explain(const struct ppu_refusal *refusal, const struct ppu_caller *caller,
                               struct ppu_error *err);
bool ppu_refusal_is_about_size(const struct ppu_refusal *refusal);
/* Whether the server objects to this profile alone, so that others are worth sending. */
bool ppu_refusal_is_about_profile(const struct ppu_refusal *refusal);

#endif
