#include "runner/diagnose/frames.h"

#include <string.h>

static const frame_t *frame_at(const frames_t *frames, size_t index)
{
    static const frame_t none = {"", "", "", false, "", 0};

    return index < frames->count ? &frames->items[index] : &none;
}

static bool is_named(const frame_t *frame, const char *prefix)
{
    return g_str_has_prefix(frame->function, prefix);
}

static bool is_sanitizers(const frame_t *frame)
{
    return g_regex_match_simple("^lib(a|l|t|ub|hwa)san\\.|^libclang_rt\\.", frame->module,
                                G_REGEX_RAW, 0) ||
           g_regex_match_simple("^_*(sanitizer|[altm]san|ubsan|interceptor)(_|::)", frame->function,
                                G_REGEX_RAW, 0);
}

static bool is_library(const frame_t *frame)
{
    static const char *const prefixes[] = {
        "libchaos",   "libc.so",      "libc-",    "libpthread", "libuc",     "libmpi",
        "libmca_",    "mca_",         "libopen-", "libpmix",    "libevent",  "libgfortran",
        "libibverbs", "ld-linux",     "[vdso",    "??",         "libstdc++", "libgcc_s",
        "libgomp",    "libboost_mpi", "MPI.",     "libffi",     "liboshmem", "libcaf_"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(frame->module, prefixes[i])) {
            return true;
        }
    }
    return frame->is_system || is_sanitizers(frame);
}

/* The MPI call that a frame of ours wraps, or NULL. */
static const char *wrapped_call(const frame_t *frame)
{
    const char *name = frame->function + (is_named(frame, "wrap_") ? strlen("wrap_") : 0);

    return g_str_has_prefix(name + (*name == 'P'), "MPI_") ? name : NULL;
}

/* The injector's wrappers mostly repeat the function below them. */
static frames_t copy_from(const frames_t *raw, size_t first)
{
    frames_t frames = {0};

    for (size_t i = first; i < raw->count; i++) {
        frame_t frame = raw->items[i];
        const char *call = frame_is_ours(&frame) ? wrapped_call(&frame) : NULL;

        if (frame_is_ours(&frame) &&
            (call ? strstr(frame_at(&frames, frames.count - 1)->function, call + 1) != NULL
                  : i > first)) {
            continue;
        }
        if (frame_is_ours(&frame) && !call && !is_named(&frame, "ucp_") &&
            !is_named(&frame, "shmem_") && i + 1 < raw->count) {
            continue;
        }
        /* A wrapper stands for the library's function. */
        frame.location = frame_is_ours(&frame) ? "" : frame.location;
        frame.function = call ? (char *)call : frame.function;
        frames_add(&frames, &frame);
        if (strcmp(frame.function, "main") == 0) {
            break;
        }
    }
    return frames;
}

static size_t skip_ours(const frames_t *raw, size_t index)
{
    while (index + 1 < raw->count && frame_is_ours(&raw->items[index])) {
        index++;
    }
    return index;
}

frames_t frames_of_ending(const frames_t *raw)
{
    size_t first = skip_ours(raw, 0);

    first += frame_is_handler(frame_at(raw, first - 1)); /* the kernel's trampoline */
    for (size_t i = first; i < raw->count && is_library(&raw->items[i]); i++) {
        if (is_sanitizers(&raw->items[i]) ||
            (i == first && frame_is_ours(&raw->items[i]) && is_sanitizers(frame_at(raw, i - 1)) &&
             !wrapped_call(&raw->items[i])) ||
            is_named(&raw->items[i], "ucs_fatal_error") ||
            word_listed("abort __GI_abort raise __GI_raise gsignal", raw->items[i].function)) {
            first = i + 1;
        }
    }
    while (is_named(frame_at(raw, first), "chaos_corrupt") ||
           is_named(frame_at(raw, first), "ucs_fault_hit")) {
        first++;
    }
    return copy_from(raw, first);
}

frames_t frames_of_thread(const frames_t *raw)
{
    size_t first = 0;

    for (size_t i = 0; i < raw->count; i++) {
        if (frame_is_ours(&raw->items[i]) && is_named(&raw->items[i], "rest_")) {
            first = skip_ours(raw, i);
            /* The outermost of those is the wrapper of a call, if any is. */
            first -= is_named(frame_at(raw, first - 1), "ucp_") ||
                     wrapped_call(frame_at(raw, first - 1));
        } else if (first == 0 && strcmp(raw->items[i].function, "ucp_worker_progress") == 0) {
            first = i;
        }
    }
    return copy_from(raw, first + is_named(frame_at(raw, first), "ucs_fault_hit"));
}

/* A library that the program uses, such as HDF5, seldom has lines, and the program mostly has. */
const frame_t *frames_call_site(const frames_t *frames)
{
    const frame_t *first = NULL;

    EACH (frame, *frames) {
        if (!is_library(frame) && strchr(frame->location, ':')) {
            return frame;
        }
        first = first || is_library(frame) ? first : frame;
    }
    return first;
}

const char *frames_program(const frames_t *frames)
{
    const char *module = NULL;

    EACH (frame, *frames) {
        module = is_library(frame) ? module : frame->module;
    }
    return module;
}

const char *frame_place(const frame_t *frame)
{
    return strchr(frame->location, ':') || strcmp(frame->function, "??") == 0 ? frame->location
                                                                              : frame->function;
}

char *frames_summary(const frames_t *frames, size_t count)
{
    char *summary = g_strdup("");

    for (size_t i = 0; i < count && i < frames->count; i++) {
        text_append(&summary, "%s%s", i ? " < " : "", frames->items[i].function);
    }
    return summary;
}

static bool is_poll(const frame_t *frame)
{
    return word_listed("ucp_worker_progress opal_progress", frame->function);
}

static bool is_mpi_call(const frame_t *frame)
{
    return g_ascii_strncasecmp(frame->function, "PMPI_", 5) == 0 || is_named(frame, "MPI_") ||
           is_named(frame, "pshmem_") || (is_named(frame, "shmem_") && !frame_is_ours(frame));
}

/* A stack that polls is told from others only from its outermost `landmark` on. */
static char *key_from(const frames_t *frames, bool (*is_landmark)(const frame_t *), size_t past)
{
    GString *key = g_string_new("");
    size_t first = 0;

    for (size_t i = 0;
         is_poll(frame_at(frames, 0)) && i < frames->count && is_library(&frames->items[i]); i++) {
        first = is_landmark(&frames->items[i]) ? i + past : first;
    }
    for (size_t i = first; i < frames->count; i++) {
        const frame_t *frame = &frames->items[i];

        g_string_append_printf(key, "%s %s;", frame->function,
                               is_library(frame) ? "" : frame->location);
    }
    return g_string_free(key, false);
}

GHashTable *frames_new_index(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void frames_set_apart(GHashTable *index, const frames_t *frames)
{
    g_hash_table_insert(index, key_from(frames, is_poll, 1), NULL);
}

stack_group_t *frames_group(stack_groups_t *groups, GHashTable *index, const frames_t *frames,
                            int32_t rank)
{
    /* Ranks that wait in one call from one line are alike, wherever inside the library each was
     * caught. */
    g_autofree char *loop = key_from(frames, is_poll, 1);
    g_autofree char *key =
        g_hash_table_contains(index, loop) ? g_strdup(loop) : key_from(frames, is_mpi_call, 0);
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(index, key)); /* counted from 1 */
    stack_group_t *group = number ? &groups->items[number - 1] : PUSH(*groups);

    if (!number) {
        g_hash_table_insert(index, g_steal_pointer(&key), GSIZE_TO_POINTER(groups->count));
        group->first = -1;
        EACH (frame, *frames) {
            strings_add(&group->frames, frame->function);
            strings_add(&group->locations, frame->location);
        }
    }
    if (group->ranks.count == 0 || group->ranks.items[group->ranks.count - 1] != rank) {
        *PUSH(group->ranks) = rank;
    }
    return group;
}
