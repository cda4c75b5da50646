#include "runner/diagnose/frames.h"

#include "faults/points.h"

#include <string.h>
#include <strings.h>

static bool is_in(const json_t *frame, const char *module_prefix)
{
    return text_starts_with(get_text(frame, "module"), module_prefix);
}

static bool is_named(const json_t *frame, const char *prefix)
{
    return text_starts_with(get_text(frame, "function"), prefix);
}

static bool is_library(const json_t *frame)
{
    static const char *const prefixes[] = {"libchaos",   "libc.so",  "libc-",    "libpthread",
                                           "libuc",      "libmpi",   "libmca_",  "mca_",
                                           "libopen-",   "libpmix",  "libevent", "libgfortran",
                                           "libibverbs", "ld-linux", "[vdso",    "??"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (is_in(frame, prefixes[i])) {
            return true;
        }
    }
    return false;
}

/* The injector's wrappers only repeat the function below them. */
static json_t *copy_from(const json_t *raw, size_t first)
{
    json_t *frames = json_array();

    for (size_t i = first; i < json_array_size(raw); i++) {
        json_t *frame = json_array_get(raw, i);
        const json_t *last = json_array_get(frames, json_array_size(frames) - 1);
        bool is_mpi_wrapper = is_named(frame, "MPI_") || is_named(frame, "PMPI_");
        if (is_in(frame, "libchaos") && i > first &&
            (!is_mpi_wrapper ||
             strstr(get_text(last, "function"), get_text(frame, "function") + 1))) {
            continue;
        }
        json_array_append(frames, frame);
        if (text_is(frame, "function", "main")) {
            break;
        }
    }
    return frames;
}

static size_t skip_while_in(const json_t *raw, size_t index, const char *module_prefix)
{
    while (index + 1 < json_array_size(raw) && is_in(json_array_get(raw, index), module_prefix)) {
        index++;
    }
    return index;
}

json_t *frames_of_ending(const json_t *raw)
{
    size_t first = skip_while_in(raw, 0, "libchaos");
    bool is_signal =
        first > 0 && text_is(json_array_get(raw, first - 1), "function", "on_fatal_signal");

    first += is_signal; /* the kernel's trampoline */
    for (size_t i = first; i < json_array_size(raw) && is_library(json_array_get(raw, i)); i++) {
        const json_t *frame = json_array_get(raw, i);
        if (is_named(frame, "ucs_fatal_error") ||
            word_listed("abort __GI_abort raise __GI_raise gsignal", get_text(frame, "function"))) {
            first = i + 1;
        }
    }
    while (is_named(json_array_get(raw, first), "chaos_corrupt") ||
           is_named(json_array_get(raw, first), "ucs_fault_hit")) {
        first++;
    }
    return copy_from(raw, first);
}

json_t *frames_of_thread(const json_t *raw)
{
    size_t first = 0;

    EACH (frame, raw) {
        if (is_in(frame, "libchaos") && is_named(frame, "rest_")) {
            first = skip_while_in(raw, frame_index, "libchaos");
            /* The outermost of those is the wrapper of a call, if any is. */
            const json_t *wrapper = json_array_get(raw, first - 1);
            first -= is_named(wrapper, "ucp_") || is_named(wrapper, "MPI_") ||
                     is_named(wrapper, "PMPI_");
        } else if (first == 0 && text_is(frame, "function", "ucp_worker_progress")) {
            first = frame_index;
        }
    }
    return copy_from(raw, first + is_named(json_array_get(raw, first), "ucs_fault_hit"));
}

const json_t *frames_call_site(const json_t *frames)
{
    EACH (frame, frames) {
        if (!is_library(frame)) {
            return frame;
        }
    }
    return NULL;
}

char *frames_summary(const json_t *frames, size_t count)
{
    char *summary = text_copy("");
    for (size_t i = 0; i < count && i < json_array_size(frames); i++) {
        text_append(&summary, "%s%s", i ? " < " : "",
                    get_text(json_array_get(frames, i), "function"));
    }
    return summary;
}

static bool is_poll(const json_t *frame)
{
    return word_listed("ucp_worker_progress opal_progress", get_text(frame, "function"));
}

static bool is_mpi_call(const json_t *frame)
{
    return strncasecmp(get_text(frame, "function"), "PMPI_", 5) == 0 || is_named(frame, "MPI_");
}

/* A stack that polls is told from others only from its outermost `landmark` on. */
static char *key_from(const json_t *frames, bool (*is_landmark)(const json_t *), size_t past)
{
    char *key = text_copy("");
    size_t first = 0;
    bool polls = is_poll(json_array_get(frames, 0));

    for (size_t i = 0; polls && i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        first = is_landmark(frame) ? i + past : first;
        if (!is_library(frame)) {
            break;
        }
    }
    for (size_t i = first; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        text_append(&key, "%s %s;", get_text(frame, "function"),
                    is_library(frame) ? "" : get_text(frame, "location"));
    }
    return key;
}

/* Ranks that wait in one call from one line are alike, wherever inside the
 * library each was caught. */
static char *key_of_call(const json_t *frames)
{
    return key_from(frames, is_mpi_call, 0);
}

static char *key_of_loop(const json_t *frames)
{
    return key_from(frames, is_poll, 1);
}

void frames_set_apart(json_t *index, const json_t *frames)
{
    OWNED char *key = key_of_loop(frames);

    put_bool(index, key, true);
}

json_t *frames_group(json_t *groups, json_t *index, const json_t *frames, int32_t rank)
{
    OWNED char *loop = key_of_loop(frames);
    OWNED char *call = key_of_call(frames);
    const char *key = get(index, loop) ? loop : call;
    json_t *group = get(index, key);

    if (!json_is_object(group)) {
        group = add_object(groups);
        json_object_set(index, key, group);
        put_array(group, "ranks");
        put_array(group, "frames");
        EACH (frame, frames) {
            json_array_append(get(group, "frames"), get(frame, "function"));
            json_array_append(put_array(group, "locations"), get(frame, "location"));
        }
    }
    json_t *ranks = get(group, "ranks");
    if (json_array_size(ranks) == 0 ||
        json_integer_value(json_array_get(ranks, json_array_size(ranks) - 1)) != rank) {
        add_int(ranks, rank);
    }
    return group;
}

const json_t *examined_rank(const json_t *examined, int32_t rank)
{
    char key[16];
    snprintf(key, sizeof(key), "%d", rank);
    return get(get(examined, "stacks"), key);
}
