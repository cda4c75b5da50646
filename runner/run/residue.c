#include "runner/run/residue.h"

#include "protocol/hash.h"
#include "runner/compare/reader.h"

/* Enough to show how a round differs, and little enough to pass between processes. */
enum { MOST_KEPT_LINES = 2000 };

/* Times differ from run to run, and threads print in any order. */
static uint64_t hash_output(const scene_t *scene, int32_t rank, strings_t *kept)
{
    g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, scene->run_dir, rank);
    g_auto(reader_t) reader = {.in = fopen(path, "re")};
    uint64_t hash = 0;

    if (!reader.in) {
        return 0;
    }
    for (span_t line; reader_next(&reader, &line);) {
        g_autofree char *plain = line_without_decimals(line.start);

        hash += hash_text((uint64_t)rank, plain);
        if (kept->count < MOST_KEPT_LINES) {
            strings_add_format(kept, "[%d] %.200s", rank, plain);
        }
    }
    fclose(reader.in);
    return hash;
}

residue_t residue_find(const scene_t *scene)
{
    residue_t residue = {.can_reenter = true};
    uint64_t output = 0, held[HELD_COUNT] = {0};
    bool needs_output =
        !scene->schedule->spec_count && g_strcmp0(scene->schedule->compare, "stdout") != 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        const record_head_t *head = &scene->ranks[rank]->rank.head;

        residue.can_reenter = residue.can_reenter && head->flags & RANK_CAN_REENTER &&
                              head->flags & RANK_HAS_SHIM &&
                              !(head->flags & (RANK_USES_SHMEM | RANK_MEETS_OTHER_JOB));
        residue.left_message = residue.left_message || head->flags & RANK_LEFT_MESSAGE;
        output += needs_output ? hash_output(scene, rank, &residue.lines) : 0;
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
