#include "runner/model/stack.h"

#include "faults/points.h"

/* clang-format off */
#define SELF frame_t
const schema_t frame_schema = SCHEMA(
    VALUE(function, 0), VALUE(location, 0), VALUE(module, 0), VALUE(is_system, OPTIONAL),
    VALUE(file, OPTIONAL), VALUE(line, OPTIONAL));
#undef SELF

#define SELF thread_stack_t
static const schema_t thread_schema = SCHEMA(VALUE(tid, 0), STRUCTS(frames, frame_schema, 0));
#undef SELF

#define SELF site_t
static const schema_t site_schema = SCHEMA(
    VALUE(address, 0), VALUE(location, 0), VALUE(module, 0), VALUE(offset, 0));
#undef SELF

#define SELF rank_stacks_t
const schema_t rank_stacks_schema = SCHEMA(
    VALUE(rank, 0), STRUCTS(ending, frame_schema, 0), STRUCTS(threads, thread_schema, 0),
    STRUCTS(sites, site_schema, 0));
#undef SELF

#define SELF evidence_t
const schema_t evidence_schema = SCHEMA(STRUCTS(ranks, rank_stacks_schema, 0), VALUES(notes, 0));
#undef SELF
/* clang-format on */

bool frame_is_ours(const frame_t *frame)
{
    return g_str_has_prefix(frame->module, "libchaos");
}

bool frame_is_handler(const frame_t *frame)
{
    return frame_is_ours(frame) && word_listed("on_fatal_signal dispatch", frame->function);
}

void frames_add(frames_t *frames, const frame_t *frame)
{
    *PUSH(*frames) =
        (frame_t){g_strdup(frame->function), g_strdup(frame->location), g_strdup(frame->module),
                  frame->is_system,          g_strdup(frame->file),     frame->line};
}

void frames_clear(frames_t *frames)
{
    EACH (frame, *frames) {
        schema_clear(&frame_schema, frame);
    }
    g_free(frames->items);
    *frames = (frames_t){0};
}
