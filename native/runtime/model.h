/* The start of a trie file. docs/trie-format.md describes the rest. */
#ifndef EQ_RUNTIME_MODEL_H
#define EQ_RUNTIME_MODEL_H

#include "runtime/pairs.h"
#include "runtime/replacements.h"

#define EQ_MODEL_MAGIC "EQTKTRIE"

typedef struct {
    char magic[8];
    uint64_t version, size;
    uint64_t checksum; /* of everything from `rule` on */
    eq_split_rule rule;
    uint32_t matching, rewrites, seam_rank, reserved;
    uint32_t byte_ids[256];
} eq_model_header;

enum { EQ_CHECKED_FROM = offsetof(eq_model_header, rule) };

/* A seam is the boundary between two words of a phrase. It lies before a space that follows a visible character. */
static inline bool eq_is_seam(uint8_t before, uint8_t after) { return (before > ' ') & (after == ' '); }

#endif
