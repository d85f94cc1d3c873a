/* Opens an archive as a container, whichever kind of source its bytes come from. */
#include "source/kind.h"

#include "base/file.h"

struct members {
    struct ppu_container container;
    struct ppu_archive *archive;
    char *name;
    const struct ppu_source_context *context;
};

const char *ppu_source_base_name(const char *name)
{
    const char *base = ppu_path_base(name);
    return strchr(base, ':') ? strrchr(base, ':') + 1 : base;
}

static ppu_status next_member(struct ppu_container *container, struct ppu_visit *visit,
                              bool *has_ended, struct ppu_error *err)
{
    struct members *members = (struct members *)container;
    struct ppu_member member;
    ppu_status status = ppu_archive_next(members->archive, &member, err);
    if (status != PPU_OK || !member.path) {
        visit->file.name = status == PPU_OK ? NULL : PPU_TAKE(members->name);
        *has_ended = true;
        return status;
    }
    visit->file.name = ppu_format("%s:%s", members->name, member.path);
    visit->file.origin.file_time_nanos = member.time_nanos;
    visit->file.is_member = true;
    visit->rest.archive = members->archive;
    if (!visit->file.name) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_visit_find_share(visit, members->context, err));
    return member.link_target && ppu_visit_is_included(visit, members->context)
               ? ppu_visit_pass_over(visit, err, "a link to %.200s", member.link_target)
               : PPU_OK;
}

static void free_members(struct ppu_container *container)
{
    struct members *members = (struct members *)container;
    ppu_archive_free(members->archive);
    free(members->name);
    free(members);
}

ppu_status ppu_members_open(struct ppu_visit *visit, const struct ppu_source_context *context,
                            struct ppu_error *err)
{
    struct members *members = ppu_malloc(sizeof *members);
    if (!members) {
        return ppu_out_of_memory(err);
    }
    *members = (struct members){{next_member, free_members, true, strlen(visit->file.name) + 1,
                                 visit->share == PPU_SHARE_OURS},
                                .context = context};
    visit->container = &members->container;
    PPU_TRY(ppu_archive_open(&visit->file.data, &visit->rest, &members->archive, err));
    members->name = PPU_TAKE(visit->file.name);
    return PPU_OK;
}
