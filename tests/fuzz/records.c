/* Credential files, the journal and what servers send. Nothing here makes a request. */
#include "fuzz.h"

#include "auth/credential.h"
#include "base/file.h"
#include "cloud/messages.h"
#include "cloud/refusal.h"
#include "journal/journal.h"

#include <libdeflate.h>
#include <unistd.h>

#define SECRET "SECRET"

/* The same bytes as a token service's refusal, which may echo a secret. */
static void explain_token_refusal(struct ppu_bytes body)
{
    PPU_AUTO_AUTH_CALL call = {.reply.status = 400};
    struct ppu_error err;
    ppu_auth_call_secret_field(&call, "refresh_token", SECRET);
    ppu_buffer_add(&call.reply.body, body);
    REQUIRE(ppu_auth_call_explain_refusal(&call, &err) != PPU_OK && !strstr(err.message, SECRET));
}

bool fuzz_credential(struct ppu_bytes input)
{
    explain_token_refusal(input);
    PPU_AUTO_CREDENTIAL *credential = NULL;
    struct ppu_error err;
    ppu_status status = ppu_credential_parse(input, &credential, &err);
    REQUIRE(status == PPU_OK ? credential->identity != NULL : !credential && *err.message);
    return status == PPU_OK;
}

static void ask_journal(struct ppu_journal *journal, const struct ppu_series *series)
{
    PPU_AUTO(ppu_deployments_free) struct ppu_deployments set = {0};
    struct ppu_object_needs needs = {0};
    struct ppu_input_refs spans = {0};
    struct ppu_input_in_file input = {*series, .part = 1, .ref.id = 2};
    struct ppu_error err;
    ppu_journal_has_object(journal, 0);
    REQUIRE(!ppu_journal_list_needs(journal, 0, &set, NULL, &needs, &err));
    REQUIRE(!ppu_journal_list_spans(journal, series, &spans, &err));
    REQUIRE(!ppu_journal_setting(journal, "version", "s", &(const char *){NULL}, &err));
    REQUIRE(
        !ppu_journal_recognize_file(journal, &(struct ppu_digest){{0}}, false, &input, 1, &err));
    ppu_journal_has_unknown_upload(journal, series, 0, INT64_MAX);
    ppu_journal_types_at(journal, "s", 1);
    free(needs.items);
    free(spans.items);
}

static bool parse_journal(struct ppu_bytes content)
{
    struct ppu_journal *journal = NULL;
    struct ppu_error err;
    char path[FUZZ_PATH_SIZE];
    PPU_AUTO_FD fd = fuzz_file_in_memory(content, path);
    struct ppu_journal_options options = {.path = path, .sinks = {"p"}, .sink_count = 1};
    if (ppu_journal_open(&options, &journal, &err) != PPU_OK) {
        REQUIRE(lseek(fd, 0, SEEK_END) == (off_t)content.size);
        return false;
    }
    /* Only a torn last line may be cut off. */
    REQUIRE(!ppu_bytes_contains(ppu_bytes_skip(content, (size_t)lseek(fd, 0, SEEK_END)), "\n"));
    struct ppu_series series = {&(struct ppu_deployment){.service = "s"}, PPU_TYPE_CPU, 0};
    struct ppu_input_refs inputs = {&(struct ppu_input_ref){.id = 1}, 1, 1};
    struct ppu_journal_entry entry = {
        .time_nanos = 1, .service = "s", .type = PPU_TYPE_CPU, .outcome = PPU_OUTCOME_ARRIVED};
    ask_journal(journal, &series);
    /* This fails only where the numbers of the entries have run out. */
    bool is_added = ppu_journal_begin(journal, 0, &inputs, &entry, NULL, &err) == PPU_OK;
    ppu_journal_close(journal);
    if (is_added) {
        options.read_only = true;
        REQUIRE(ppu_journal_open(&options, &journal, &err) == PPU_OK);
        REQUIRE(ppu_journal_look_up(journal, &series, 1).is_complete);
        ppu_journal_close(journal);
    }
    return true;
}

/* Also with the checksums put right, which a fuzzer cannot guess. */
bool fuzz_journal(struct ppu_bytes input)
{
    PPU_AUTO_BUFFER signed_lines = {0};
    struct ppu_bytes rest = input;
    ppu_buffer_add(&signed_lines, ppu_bytes_cut(&rest, '\n'));
    while (rest.size) {
        struct ppu_bytes line = ppu_bytes_cut(&rest, '\n');
        ppu_bytes_cut(&line, ' ');
        ppu_buffer_printf(&signed_lines, "\n%08x ", libdeflate_crc32(0, line.data, line.size));
        ppu_buffer_add(&signed_lines, line);
    }
    ppu_buffer_putc(&signed_lines, '\n');
    parse_journal(input);
    return parse_journal(ppu_buffer_bytes(&signed_lines));
}

static ppu_status repack(void *visited, const struct ppu_api_profile *profile,
                         struct ppu_error *err)
{
    PPU_AUTO_BUFFER out = {0};
    *(bool *)visited = true;
    ppu_console_link(&profile->deployment, profile->type, profile->duration_nanos, &out);
    PPU_TRY(ppu_api_profile_pack(profile, &out, err));
    return ppu_labels_check(&profile->deployment.labels, err);
}

static bool explain_details(struct ppu_bytes input)
{
    static const char *const keys[] = {"grpc-status-details-bin", "google.rpc.retryinfo-bin",
                                       "google.rpc.errorinfo-bin"};
    static const struct ppu_caller caller = {"host:1", "p", "who", "q", "", false, false};
    struct ppu_refusal refusal = {0};
    struct ppu_error err;
    ppu_refusal_set(&refusal, 1 + (int)(input.size % 17), input);
    for (size_t i = 0; i < PPU_COUNT(keys); i++) {
        ppu_refusal_add_trailer(&refusal, ppu_bytes_of(keys[i]), input);
    }
    REQUIRE(refusal.retry_delay >= 0);
    REQUIRE(ppu_refusal_explain(&refusal, &caller, &err) != PPU_OK);
    ppu_refusal_is_about_size(&refusal);
    ppu_refusal_is_about_profile(&refusal);
    return *refusal.details != '\0';
}

bool fuzz_rpc(struct ppu_bytes input)
{
    bool visited = false;
    struct ppu_profile_visitor visitor = {repack, &visited};
    struct ppu_page page = {0};
    struct ppu_error err;
    PPU_AUTO_BUFFER text = {0};
    ppu_api_profile_name(input, &text);
    REQUIRE(ppu_create_request_unpack(input, visitor, &err) != PPU_NO_MEMORY);
    REQUIRE(ppu_list_response_unpack(input, visitor, &page, &err) != PPU_NO_MEMORY);
    REQUIRE(ppu_list_request_unpack(input, &text, &page, &err) != PPU_NO_MEMORY);
    ppu_buffer_free(&page.token);
    return explain_details(input) || visited;
}
