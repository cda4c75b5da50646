#include "runner/watch/records.h"

#include "runner/base/files.h"
#include "runner/watch/records_v1.h"

#include <errno.h>
#include <string.h>

enum { MOST_NAME_BYTES = 1 << 20 };

typedef struct {
    uint64_t magic;
    uint32_t version, count;
} file_header_t;

static void write_section(GString *out, const void *items, size_t count, size_t size)
{
    uint64_t lengths[] = {count, size};

    g_string_append_len(out, (const char *)lengths, sizeof(lengths));
    g_string_append_len(out, count ? items : "", (gssize)(count * size));
}

static void write_names(GString *out)
{
    g_autoptr(GString) points = g_string_new("");
    g_autoptr(GString) calls = g_string_new("");

    for (point_t point = 0; point < point_count(); point++) {
        g_string_append_printf(points, "%s%s", point ? " " : "", point_info(point)->name);
    }
    for (unsigned call = 0; call < CALL_COUNT; call++) {
        g_string_append_printf(calls, "%s%s", call ? " " : "", call_name(call));
    }
    write_section(out, points->str, points->len, 1);
    write_section(out, calls->str, calls->len, 1);
}

bool snapshots_save(const char *path, const snapshots_t *list, problem_t *problem)
{
    file_header_t header = {RECORD_MAGIC, RECORD_VERSION, (uint32_t)list->count};
    g_autoptr(GString) out = g_string_new_len((const char *)&header, sizeof(header));

    write_names(out);
    EACH (snapshot, *list) {
        write_section(out, &snapshot->rank, 1, sizeof(snapshot->rank));
#define X(name, type, most) write_section(out, snapshot->name, snapshot->count.name, sizeof(type));
        FOREACH_SECTION(X)
#undef X
    }
    return file_write(path, out->str, out->len, problem);
}

typedef struct {
    const char *next;
    size_t left;
    uint32_t version;
    bool is_broken;
} reader_t;

/* NULL if there is not that much left. */
static const char *take(reader_t *reader, size_t size)
{
    if ((reader->is_broken = reader->is_broken || size > reader->left)) {
        return NULL;
    }
    reader->left -= size;
    return (reader->next += size) - size;
}

static uint64_t take_number(reader_t *reader)
{
    const char *bytes = take(reader, sizeof(uint64_t));
    uint64_t number = 0;

    if (bytes) {
        memcpy(&number, bytes, sizeof(number));
    }
    return number;
}

/* An item that has grown since it was stored ends in zeros. Text gets a NUL after it. */
static void *read_section(reader_t *reader, const char *name, size_t most, size_t size,
                          size_t *count)
{
    const section_v1_t *old = reader->version == 1 ? section_v1(name) : NULL;

    if (reader->version == 1 && !old) {
        return NULL;
    }

    uint64_t stored_count = old && old->is_single ? 1 : take_number(reader);
    uint64_t stored_size = old ? old->size : take_number(reader);
    reader->is_broken =
        reader->is_broken || stored_count > most || stored_size == 0 || stored_size > UINT16_MAX;

    const char *stored = take(reader, stored_count * stored_size);
    char *items = stored && stored_count ? g_malloc0_n(stored_count + 1, size) : NULL;
    for (size_t i = 0; items && i < stored_count; i++) {
        if (old && old->convert) {
            old->convert(stored + i * stored_size, items + i * size);
        } else {
            memcpy(items + i * size, stored + i * stored_size, MIN(size, stored_size));
        }
    }
    *count = items ? stored_count : 0;
    return items;
}

static char **read_names(reader_t *reader, const char *of_version_1)
{
    size_t length;
    g_autofree char *stored = read_section(reader, "names", MOST_NAME_BYTES, 1, &length);

    return g_strsplit(reader->version == 1 ? of_version_1 : or_empty(stored), " ", -1);
}

static numbering_t read_numbering(reader_t *reader)
{
    g_auto(GStrv) points = read_names(reader, point_names_v1);
    g_auto(GStrv) calls = read_names(reader, call_names_v1);
    size_t point_total = g_strv_length(points);
    numbering_t numbering = {0};

    for (size_t i = 0; i < POINT_MAX; i++) {
        numbering.points[i] = i < point_total ? point_register(points[i]) : POINT_NONE;
    }
    for (char **name = calls; *name; name++) {
        *PUSH(numbering.calls) = call_find(*name);
    }
    return numbering;
}

static void read_snapshot(reader_t *reader, snapshot_t *snapshot)
{
    size_t count;
    g_autofree void *fixed = read_section(reader, "rank", 1, sizeof(snapshot->rank), &count);

    if (fixed) {
        memcpy(&snapshot->rank, fixed, sizeof(snapshot->rank));
    }
#define X(name, type, most)                                                                        \
    snapshot->name = read_section(reader, #name, most, sizeof(type), &snapshot->count.name);
    FOREACH_SECTION(X)
#undef X
    if (!fixed || snapshot->rank.head.rank < 0 || snapshot->rank.head.rank >= MAX_RANKS) {
        snapshot->rank.head.rank = 0;
        reader->is_broken = true;
    }
}

bool snapshots_parse(const void *data, size_t size, snapshots_t *list, problem_t *problem)
{
    reader_t reader = {.next = data, .left = size};
    file_header_t header = {0};

    if (take(&reader, sizeof(header))) {
        memcpy(&header, data, sizeof(header));
    }
    if (header.magic != RECORD_MAGIC) {
        return fail(problem, "it is not a file of records");
    }
    if (header.version < 1 || header.version > RECORD_VERSION) {
        return fail(problem, "it has format %u, and this release reads up to %d", header.version,
                    RECORD_VERSION);
    }
    reader.version = header.version;

    numbering_t numbering = read_numbering(&reader);
    for (uint32_t i = 0; i < header.count && !reader.is_broken; i++) {
        snapshot_t *snapshot = PUSH(*list);

        read_snapshot(&reader, snapshot);
        snapshot_adopt(snapshot, &numbering);
    }
    g_free(numbering.calls.items);
    return !reader.is_broken || fail(problem, "it is cut short or damaged");
}

bool snapshots_load(const char *path, snapshots_t *list, problem_t *problem)
{
    size_t size;
    g_autofree char *data = file_read(path, SIZE_MAX / 8, &size);

    if (!data) {
        return fail(problem, "cannot read %s: %s", path, strerror(errno));
    }
    return snapshots_parse(data, size, list, problem) ||
           fail_within(problem, "cannot read %s", path);
}
