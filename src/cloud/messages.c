#include "cloud/messages.h"

#include <google/devtools/cloudprofiler/v2/profiler.pb-c.h>

typedef Google__Devtools__Cloudprofiler__V2__Profile Profile;
typedef Google__Devtools__Cloudprofiler__V2__Profile__LabelsEntry ProfileLabel;
typedef Google__Devtools__Cloudprofiler__V2__Deployment Deployment;
typedef Google__Devtools__Cloudprofiler__V2__Deployment__LabelsEntry DeploymentLabel;
typedef Google__Devtools__Cloudprofiler__V2__CreateOfflineProfileRequest CreateRequest;
typedef Google__Devtools__Cloudprofiler__V2__ListProfilesRequest ListRequest;
typedef Google__Devtools__Cloudprofiler__V2__ListProfilesResponse ListResponse;

#define INIT(name) GOOGLE__DEVTOOLS__CLOUDPROFILER__V2__##name##__INIT
#define UNPACK(name, bytes)                                                                        \
    protobuf_c_message_unpack(&google__devtools__cloudprofiler__v2__##name##__descriptor, NULL,    \
                              (bytes).size, (const uint8_t *)(bytes).data)
#define AUTO_MESSAGE PPU_AUTO(drop_message) ProtobufCMessage
#define PARENT_PREFIX "projects/"

static void drop_message(ProtobufCMessage **message)
{
    protobuf_c_message_free_unpacked(*message, NULL);
}

static ppu_status pack(const ProtobufCMessage *message, struct ppu_buffer *out,
                       struct ppu_error *err)
{
    if (ppu_buffer_reserve(out, protobuf_c_message_get_packed_size(message))) {
        out->size += protobuf_c_message_pack(message, (uint8_t *)out->data + out->size);
    }
    return ppu_buffer_check(out, err);
}

/* A Profile message with all that it points at. protobuf-c only reads the strings, though its
 * fields are not const. */
struct draft {
    Profile profile;
    Deployment deployment;
    Google__Protobuf__Duration duration;
    Google__Protobuf__Timestamp start_time;
    DeploymentLabel *deployment_labels;
    ProfileLabel *profile_labels;
};

static void drop_draft(struct draft *draft)
{
    free(draft->deployment_labels);
    free(draft->deployment.labels);
    free(draft->profile_labels);
    free(draft->profile.labels);
}

static bool draft_labels(const struct ppu_api_profile *from, struct draft *draft)
{
    Deployment *deployment = &draft->deployment;
    Profile *profile = &draft->profile;
    deployment->n_labels = from->deployment.labels.count;
    deployment->labels = ppu_calloc(deployment->n_labels, sizeof(DeploymentLabel *));
    draft->deployment_labels = ppu_calloc(deployment->n_labels, sizeof(DeploymentLabel));
    profile->n_labels = from->labels.count;
    profile->labels = ppu_calloc(profile->n_labels, sizeof(ProfileLabel *));
    draft->profile_labels = ppu_calloc(profile->n_labels, sizeof(ProfileLabel));
    if (!deployment->labels || !draft->deployment_labels || !profile->labels ||
        !draft->profile_labels) {
        return false;
    }
    for (size_t i = 0; i < deployment->n_labels; i++) {
        DeploymentLabel *label = deployment->labels[i] = &draft->deployment_labels[i];
        *label = (DeploymentLabel)INIT(DEPLOYMENT__LABELS_ENTRY);
        label->key = (char *)from->deployment.labels.items[i].name;
        label->value = (char *)from->deployment.labels.items[i].value;
    }
    for (size_t i = 0; i < profile->n_labels; i++) {
        ProfileLabel *label = profile->labels[i] = &draft->profile_labels[i];
        *label = (ProfileLabel)INIT(PROFILE__LABELS_ENTRY);
        label->key = (char *)from->labels.items[i].name;
        label->value = (char *)from->labels.items[i].value;
    }
    return true;
}

static ppu_status make_draft(const struct ppu_api_profile *from, struct draft *draft,
                             struct ppu_error *err)
{
    *draft = (struct draft){.profile = INIT(PROFILE),
                            .deployment = INIT(DEPLOYMENT),
                            .duration = GOOGLE__PROTOBUF__DURATION__INIT,
                            .start_time = GOOGLE__PROTOBUF__TIMESTAMP__INIT};
    draft->deployment.project_id = (char *)from->deployment.project;
    draft->deployment.target = (char *)from->deployment.service;
    draft->duration.seconds = from->duration_nanos / PPU_SECOND;
    draft->duration.nanos = (int32_t)(from->duration_nanos % PPU_SECOND);
    draft->start_time.seconds = from->time_nanos / PPU_SECOND;
    draft->start_time.nanos = (int32_t)(from->time_nanos % PPU_SECOND);
    Profile *profile = &draft->profile;
    profile->name = from->name ? (char *)from->name : profile->name;
    profile->profile_type = (Google__Devtools__Cloudprofiler__V2__ProfileType)from->type;
    profile->deployment = &draft->deployment;
    profile->duration = from->duration_nanos > 0 ? &draft->duration : NULL;
    profile->start_time = from->time_nanos > 0 ? &draft->start_time : NULL;
    profile->profile_bytes = (ProtobufCBinaryData){from->bytes.size, (uint8_t *)from->bytes.data};
    return draft_labels(from, draft) ? PPU_OK : ppu_out_of_memory(err);
}

static int64_t nanos_of(int64_t seconds, int32_t nanos)
{
    int64_t sum;
    return __builtin_mul_overflow(seconds, PPU_SECOND, &sum) ||
                   __builtin_add_overflow(sum, nanos, &sum)
               ? 0
               : sum;
}

static void drop_view(struct ppu_api_profile *view)
{
    free(view->deployment.labels.items);
    free(view->labels.items);
}

static ppu_status visit_profile(const Profile *profile, const char *project,
                                struct ppu_profile_visitor visitor, struct ppu_error *err)
{
    static const Deployment none = INIT(DEPLOYMENT);
    const Deployment *deployment = profile->deployment ? profile->deployment : &none;
    const ProtobufCBinaryData *bytes = &profile->profile_bytes;
    PPU_AUTO(drop_view)
    struct ppu_api_profile view = {
        .name = profile->name,
        .type = (enum ppu_type)profile->profile_type,
        .deployment = {.project = project ? project : deployment->project_id,
                       .service = deployment->target},
        .bytes = {bytes->len ? (const char *)bytes->data : "", bytes->len}};
    if (profile->duration) {
        view.duration_nanos = nanos_of(profile->duration->seconds, profile->duration->nanos);
    }
    if (profile->start_time) {
        view.time_nanos = nanos_of(profile->start_time->seconds, profile->start_time->nanos);
    }
    for (size_t i = 0; i < deployment->n_labels; i++) {
        const DeploymentLabel *label = deployment->labels[i];
        if (!PPU_PUSH(view.deployment.labels, (struct ppu_pair){label->key, label->value})) {
            return ppu_out_of_memory(err);
        }
    }
    for (size_t i = 0; i < profile->n_labels; i++) {
        const ProfileLabel *label = profile->labels[i];
        if (!PPU_PUSH(view.labels, (struct ppu_pair){label->key, label->value})) {
            return ppu_out_of_memory(err);
        }
    }
    return visitor.visit(visitor.context, &view, err);
}

ppu_status ppu_create_request_pack(const struct ppu_api_profile *profile, struct ppu_buffer *out,
                                   struct ppu_error *err)
{
    PPU_AUTO(drop_draft) struct draft draft = {0};
    PPU_TRY(make_draft(profile, &draft, err));
    PPU_AUTO_FREE char *parent = ppu_format(PARENT_PREFIX "%s", profile->deployment.project);
    CreateRequest request = INIT(CREATE_OFFLINE_PROFILE_REQUEST);
    request.parent = parent;
    request.profile = &draft.profile;
    return parent ? pack(&request.base, out, err) : ppu_out_of_memory(err);
}

static ppu_status project_of(const char *parent, const char **project, struct ppu_error *err)
{
    if (!ppu_bytes_starts(ppu_bytes_of(parent), PARENT_PREFIX)) {
        return ppu_fail(err, PPU_USAGE, NULL, "parent must be projects/ID, not \"%.100s\"", parent);
    }
    *project = parent + strlen(PARENT_PREFIX);
    return ppu_project_check(*project, err);
}

ppu_status ppu_create_request_unpack(struct ppu_bytes bytes, struct ppu_profile_visitor visitor,
                                     struct ppu_error *err)
{
    AUTO_MESSAGE *message = UNPACK(create_offline_profile_request, bytes);
    const CreateRequest *request = (const CreateRequest *)message;
    if (!request || !request->profile || !request->profile->deployment) {
        return ppu_fail(err, PPU_USAGE, NULL, "the request needs a profile with a deployment");
    }
    const char *project = NULL;
    PPU_TRY(project_of(request->parent, &project, err));
    if (strcmp(project, request->profile->deployment->project_id) != 0) {
        return ppu_fail(err, PPU_USAGE, NULL,
                        "deployment.project_id must be the parent's project, %s", project);
    }
    return visit_profile(request->profile, project, visitor, err);
}

ppu_status ppu_api_profile_pack(const struct ppu_api_profile *profile, struct ppu_buffer *out,
                                struct ppu_error *err)
{
    PPU_AUTO(drop_draft) struct draft draft = {0};
    PPU_TRY(make_draft(profile, &draft, err));
    return pack(&draft.profile.base, out, err);
}

void ppu_api_profile_name(struct ppu_bytes bytes, struct ppu_buffer *name)
{
    AUTO_MESSAGE *message = UNPACK(profile, bytes);
    ppu_buffer_puts(name, message ? ((const Profile *)message)->name : "");
}

ppu_status ppu_list_request_pack(const char *project, struct ppu_page *page, struct ppu_buffer *out,
                                 struct ppu_error *err)
{
    PPU_AUTO_FREE char *parent = ppu_format(PARENT_PREFIX "%s", project);
    ListRequest request = INIT(LIST_PROFILES_REQUEST);
    request.parent = parent;
    request.page_size = (int32_t)page->size;
    request.page_token = (char *)ppu_buffer_text(&page->token);
    return parent ? pack(&request.base, out, err) : ppu_out_of_memory(err);
}

ppu_status ppu_list_request_unpack(struct ppu_bytes bytes, struct ppu_buffer *project,
                                   struct ppu_page *page, struct ppu_error *err)
{
    AUTO_MESSAGE *message = UNPACK(list_profiles_request, bytes);
    const ListRequest *request = (const ListRequest *)message;
    if (!request || request->page_size < 0) {
        return ppu_fail(err, PPU_USAGE, NULL,
                        "the request is malformed, or its page_size is negative");
    }
    const char *id = NULL;
    PPU_TRY(project_of(request->parent, &id, err));
    ppu_buffer_puts(project, id);
    ppu_buffer_puts(&page->token, request->page_token);
    page->size = (size_t)(request->page_size ? PPU_MIN(request->page_size, PPU_LARGEST_PAGE)
                                             : PPU_LARGEST_PAGE);
    PPU_TRY(ppu_buffer_check(project, err));
    return ppu_buffer_check(&page->token, err);
}

ppu_status ppu_list_response_add(const struct ppu_api_profile *profile, struct ppu_page *next,
                                 struct ppu_buffer *out, struct ppu_error *err)
{
    PPU_AUTO(drop_draft) struct draft draft = {0};
    Profile *only = &draft.profile;
    ListResponse response = INIT(LIST_PROFILES_RESPONSE);
    if (profile) {
        PPU_TRY(make_draft(profile, &draft, err));
        response.n_profiles = 1;
        response.profiles = &only;
    }
    if (next) {
        response.next_page_token = (char *)ppu_buffer_text(&next->token);
        response.skipped_profiles = (int32_t)next->skipped;
    }
    return pack(&response.base, out, err);
}

ppu_status ppu_list_response_unpack(struct ppu_bytes bytes, struct ppu_profile_visitor visitor,
                                    struct ppu_page *page, struct ppu_error *err)
{
    AUTO_MESSAGE *message = UNPACK(list_profiles_response, bytes);
    const ListResponse *response = (const ListResponse *)message;
    if (!response) {
        return ppu_fail(err, PPU_REFUSED, NULL, "the server's list of profiles is malformed");
    }
    for (size_t i = 0; i < response->n_profiles; i++) {
        PPU_TRY(visit_profile(response->profiles[i], NULL, visitor, err));
    }
    page->token.size = 0;
    ppu_buffer_puts(&page->token, response->next_page_token);
    page->skipped += (size_t)PPU_MAX(response->skipped_profiles, 0);
    return ppu_buffer_check(&page->token, err);
}
