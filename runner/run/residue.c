#include "runner/run/residue.h"

#include "protocol/hash.h"
#include "runner/base/files.h"

/* Times differ from run to run, and threads print in any order. */
static uint64_t hash_output(const scene_t *scene, int32_t rank)
{
    g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, scene->run_dir, rank);
    g_autofree char *output = file_read(path, SIZE_MAX / 8, NULL);
    g_autoptr(GRegex) decimal =
        g_regex_new("[ \\t]*-?\\d*\\.\\d+([eE][-+]?\\d+)?[ \\t]*", G_REGEX_RAW, 0, NULL);
    g_autofree char *plain =
        g_regex_replace_literal(decimal, or_empty(output), -1, 0, "N", 0, NULL);
    g_auto(GStrv) lines = g_strsplit(or_empty(plain), "\n", -1);
    uint64_t hash = 0;

    for (char **line = lines; *line; line++) {
        hash += hash_text((uint64_t)rank, *line);
    }
    return hash;
}

residue_t residue_find(const scene_t *scene)
{
    residue_t residue = {.can_reenter = true};
    uint64_t output = 0, held[HELD_COUNT] = {0};

    for (int32_t rank = 0; rank < scene->np; rank++) {
        const record_head_t *head = &scene->ranks[rank]->rank.head;

        residue.can_reenter = residue.can_reenter && head->flags & RANK_CAN_REENTER &&
                              head->flags & RANK_HAS_SHIM &&
                              !(head->flags & (RANK_USES_SHMEM | RANK_MEETS_OTHER_JOB));
        residue.left_message = residue.left_message || head->flags & RANK_LEFT_MESSAGE;
        output += scene->schedule->spec_count ? 0 : hash_output(scene, rank);
        for (held_t kind = 0; kind < HELD_COUNT; kind++) {
            held[kind] += head->held[kind];
        }
    }
    residue.output = (int64_t)(output & INT64_MAX);
    residue.memory = (int64_t)(held[HELD_MEMORY] & INT64_MAX);
    residue.files = (int64_t)(held[HELD_FILES] & INT64_MAX);
    residue.threads = (int64_t)(held[HELD_THREADS] & INT64_MAX);
    residue.handles = (int64_t)(held[HELD_HANDLES] & INT64_MAX);
    return residue;
}
