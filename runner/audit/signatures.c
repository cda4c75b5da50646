#include "runner/audit/signatures.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_SIGNATURE = 4096, MOST_STEPS = 2 * LONGEST_SIGNATURE, LARGEST_ITEM = 256 };

static uint32_t sort_of(const char *name, uint64_t size)
{
    static const char *const families[] = {"COMPLEX",
                                           "LOGICAL|BOOL",
                                           "^MPI_(UNSIGNED|UINT)",
                                           "^MPI_(W?CHAR|CHARACTER)$",
                                           "^MPI_BYTE$",
                                           "^MPI_(FLOAT|DOUBLE|LONG_DOUBLE|REAL)",
                                           "^MPI_(SIGNED_CHAR|SHORT|INT|LONG|AINT|OFFSET|COUNT)"};

    for (uint32_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (g_regex_match_simple(families[i], name, G_REGEX_RAW, 0)) {
            return (i + 1) * LARGEST_ITEM + (uint32_t)size;
        }
    }
    return 0; /* as MPI_PACKED */
}

static void append(datatype_t *type, basic_run_t run)
{
    basic_run_t *last =
        type->signature.count ? &type->signature.items[type->signature.count - 1] : NULL;

    if (last && last->sort == run.sort) {
        last->bytes += run.bytes;
    } else {
        *PUSH(type->signature) = run;
    }
    type->described += run.bytes;
}

static void append_named(datatype_t *type, const char *name, uint64_t size)
{
    append(type, (basic_run_t){g_intern_string(name), sort_of(name, size), (uint32_t)size, size});
}

/* The types of MPI_MINLOC and MPI_MAXLOC are pairs. */
static void describe_predefined(datatype_t *type, const char *name)
{
    if (g_str_has_prefix(name, "MPI_2")) {
        g_autofree char *half = g_strconcat("MPI_", name + strlen("MPI_2"), NULL);

        append_named(type, half, type->size / 2);
        append_named(type, half, type->size / 2);
    } else if (g_str_has_suffix(name, "_INT") && strcmp(name, "MPI_INT") != 0 &&
               strcmp(name, "MPI_LONG_LONG_INT") != 0 && type->size > sizeof(int)) {
        g_autofree char *first = g_strndup(name, strlen(name) - strlen("_INT"));

        append_named(type, first, type->size - sizeof(int));
        append_named(type, "MPI_INT", sizeof(int));
    } else {
        append_named(type, name, type->size);
    }
}

static void free_type(void *type)
{
    g_free(((datatype_t *)type)->signature.items);
    g_free(((datatype_t *)type)->runs.items);
    g_free(type);
}

/* A part is described whole before the event that names it. */
static void append_part(datatype_t *type, const datatype_t *part, uint64_t count)
{
    if (!part || part == type || !part->signature.count || part->described < part->size) {
        append(type, (basic_run_t){"", 0, 1, part ? part->size * count : type->size});
    } else if (part->signature.count == 1) {
        basic_run_t run = *part->signature.items;

        run.bytes *= count;
        append(type, run);
    } else {
        for (uint64_t i = 0; i < count && type->signature.count < LONGEST_SIGNATURE; i++) {
            EACH (run, part->signature) {
                append(type, *run);
            }
        }
    }
}

static void read_types(trace_t *trace)
{
    trace->types = g_hash_table_new_full(NULL, NULL, NULL, free_type);
    EACH_EVENT(event, trace)
    {
        datatype_t *type = event->kind == TRACE_PART || event->kind == TRACE_RUN
                               ? g_hash_table_lookup(trace->types, GUINT_TO_POINTER(event->link))
                               : NULL;

        if (event->kind == TRACE_TYPE) {
            type = g_memdup2(&(datatype_t){.size = event->size, .extent = event->start},
                             sizeof(*type));
            g_hash_table_insert(trace->types, GUINT_TO_POINTER(event - trace->events), type);
            if (*trace_text(trace, event)) {
                describe_predefined(type, trace_text(trace, event));
            }
        } else if (type && event->kind == TRACE_RUN) {
            *PUSH(type->runs) = event;
        } else if (type && type->signature.count < LONGEST_SIGNATURE) {
            append_part(type, signatures_find(trace, event->type), event->size);
        }
    }
}

const datatype_t *signatures_find(trace_t *trace, uint32_t index)
{
    if (!trace->types) {
        read_types(trace);
    }
    return g_hash_table_lookup(trace->types, GUINT_TO_POINTER(index));
}

typedef struct {
    const datatype_t *type;
    size_t index;
    uint64_t end; /* of that run, in the array */
} cursor_t;

static const basic_run_t *run_at(cursor_t *cursor, uint64_t place)
{
    const datatype_t *type = cursor->type;

    if (place == cursor->end) {
        cursor->index = place ? (cursor->index + 1) % type->signature.count : 0;
        cursor->end = type->signature.count == 1
                          ? UINT64_MAX
                          : place + type->signature.items[cursor->index].bytes;
    }
    return &type->signature.items[cursor->index];
}

static uint64_t known_bytes(const datatype_t *type)
{
    return !type                          ? 0
           : type->described < type->size ? type->described
           : type->signature.count        ? UINT64_MAX
                                          : 0;
}

char *signatures_compare(const datatype_t *first, const datatype_t *second, uint64_t bytes)
{
    cursor_t a = {first, 0, 0}, b = {second, 0, 0};
    uint64_t end = MIN(bytes, MIN(known_bytes(first), known_bytes(second)));

    for (uint64_t place = 0, steps = 0; place < end && steps < MOST_STEPS;
         place = MIN(a.end, b.end), steps++) {
        const basic_run_t *one = run_at(&a, place), *other = run_at(&b, place);

        if (one->sort && other->sort && one->sort != other->sort) {
            return g_strdup_printf("%s against %s, at byte %" PRIu64 " of the data", one->name,
                                   other->name, place);
        }
        /* From here both repeat. */
        if (place && place % first->size == 0 && place % second->size == 0) {
            break;
        }
    }
    return NULL;
}
