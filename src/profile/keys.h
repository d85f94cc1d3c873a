/* Says when two entries of a table count as one, both for adding entries and for finding them. */
#ifndef PPU_PROFILE_KEYS_H
#define PPU_PROFILE_KEYS_H

#include "profile/profile.h"

/* The key leaves out the load address, which changes from run to run. */
struct ppu_mapping_key {
    uint64_t pages;
    uint64_t offset;
    uint64_t name;
};

static inline struct ppu_mapping_key ppu_mapping_key(const struct ppu_mapping *mapping)
{
    enum { PAGE = 4096 };
    uint32_t name = mapping->build_id ? mapping->build_id
                    : mapping->file   ? mapping->file
                                      : mapping->source_url;
    /* Without a build id, only the inode tells two builds at one path apart. */
    uint64_t inode = mapping->build_id ? 0 : mapping->inode;
    return (struct ppu_mapping_key){(mapping->limit - mapping->start + PAGE - 1) / PAGE,
                                    mapping->offset, inode << 32 | name};
}

static inline uint64_t ppu_mapping_hash(const struct ppu_mapping *mapping)
{
    struct ppu_mapping_key key = ppu_mapping_key(mapping);
    return ppu_hash_pair(ppu_hash_pair(key.pages, key.offset), key.name);
}

static inline bool ppu_same_mapping(const struct ppu_mapping *a, const struct ppu_mapping *b)
{
    struct ppu_mapping_key key = ppu_mapping_key(a);
    struct ppu_mapping_key other = ppu_mapping_key(b);
    return key.pages == other.pages && key.offset == other.offset && key.name == other.name;
}

static inline uint64_t ppu_function_hash(const struct ppu_function *function)
{
    uint64_t names = (uint64_t)function->name << 32 | function->system_name;
    return ppu_hash_pair(ppu_hash_pair(names, function->file), (uint64_t)function->start_line);
}

static inline bool ppu_same_function(const struct ppu_function *a, const struct ppu_function *b)
{
    return a->name == b->name && a->system_name == b->system_name && a->file == b->file &&
           a->start_line == b->start_line;
}

/* A location's hash is this, extended by each of its lines. */
static inline uint64_t ppu_location_hash_start(const struct ppu_location *location)
{
    return ppu_hash_pair(location->address, (uint64_t)location->mapping << 1 | location->is_folded);
}

static inline uint64_t ppu_location_hash_line(uint64_t hash, struct ppu_line line)
{
    return ppu_hash_pair(hash + (uint64_t)line.line, (uint64_t)line.function << 32 | line.column);
}

static inline bool ppu_same_location(const struct ppu_location *a, const struct ppu_line *a_lines,
                                     const struct ppu_location *b, const struct ppu_line *b_lines)
{
    if (a->address != b->address || a->mapping != b->mapping || a->is_folded != b->is_folded ||
        a->line_count != b->line_count) {
        return false;
    }
    for (size_t i = 0; i < a->line_count; i++) {
        if (a_lines[i].function != b_lines[i].function || a_lines[i].line != b_lines[i].line ||
            a_lines[i].column != b_lines[i].column) {
            return false;
        }
    }
    return true;
}

/* Clears what a label of its kind does not have. Returns false if nothing is left. To every pprof
 * reader, a key with no text, number or unit is no label. */
static inline bool ppu_label_settle(struct ppu_label *label)
{
    label->unit = label->text ? 0 : label->unit;
    label->number = label->text ? 0 : label->number;
    return label->text || label->number || label->unit;
}

static inline uint64_t ppu_sample_hash(const uint32_t *frames, size_t depth, uint32_t label_set)
{
    return ppu_hash_bytes(frames, depth * sizeof *frames, label_set);
}

static inline bool ppu_is_sample(const struct ppu_profile *profile, size_t sample,
                                 const uint32_t *frames, size_t depth, uint32_t label_set)
{
    return profile->samples.items[sample].depth == depth &&
           profile->samples.items[sample].label_set == label_set &&
           (!depth ||
            memcmp(ppu_sample_frames(profile, sample), frames, depth * sizeof *frames) == 0);
}

#endif
