#include "runner/watch/snapshot.h"

#include "runner/base/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define END_TEXT(array) ((array)[sizeof(array) - 1] = '\0')

typedef struct {
    uint64_t magic;
    uint32_t version, count;
} file_header_t;

static int32_t checked_peer(int32_t peer)
{
    return peer >= 0 && peer < MAX_RANKS ? peer : NO_PEER;
}

static void sanitise(snapshot_t *snapshot)
{
    record_head_t *head = &snapshot->rank.head;

    END_TEXT(head->host);
    END_TEXT(head->ucx_version);
    END_TEXT(head->ending.message);
    if (head->ending.kind >= END_COUNT || head->ending.frame_count > MAX_FRAMES ||
        snapshot->rank.state >= STATE_COUNT) {
        snapshot->rank.is_damaged = true;
    }
    if (snapshot->rank.is_damaged) {
        memset(&head->ending, 0, sizeof(head->ending));
        snapshot->rank.state %= STATE_COUNT;
    }
    for (size_t i = 0; i < snapshot->count.threads; i++) {
        snapshot->threads[i].request_count %= MAX_AWAITED + 1;
        snapshot->threads[i].paused_point %= POINT_COUNT;
    }
    for (size_t i = 0; i < snapshot->count.ops; i++) {
        snapshot->ops[i].kind %= OP_KIND_COUNT;
        snapshot->ops[i].peer = checked_peer(snapshot->ops[i].peer);
    }
    for (size_t i = 0; i < snapshot->count.events; i++) {
        snapshot->events[i].message %= MESSAGE_COUNT;
        snapshot->events[i].peer = checked_peer(snapshot->events[i].peer);
    }
    for (size_t i = 0; i < snapshot->count.firings; i++) {
        snapshot->firings[i].point %= POINT_COUNT;
        snapshot->firings[i].peer = checked_peer(snapshot->firings[i].peer);
    }
    for (size_t i = 0; i < snapshot->count.links; i++) {
        snapshot->links[i].peer = checked_peer(snapshot->links[i].peer);
    }
    for (size_t i = 0; i < snapshot->count.surveys * MAX_POOLS; i++) {
        END_TEXT(snapshot->surveys->pools[i].name);
    }
}

static int compare_firings(const void *a, const void *b)
{
    return COMPARE(((const firing_entry_t *)a)->time, ((const firing_entry_t *)b)->time);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Copies the entries that pass `test`, which sees each one as `entry`. */
#define COPY(name, limit, test)                                                                    \
    for (size_t i = 0; i < smaller(limit, COUNT_OF(record->name)); i++) {                          \
        __typeof__(*snapshot->name) entry;                                                         \
        memcpy(&entry, &record->name[i], sizeof(entry));                                           \
        if (test) {                                                                                \
            memcpy(APPEND(snapshot->name, snapshot->count.name), &entry, sizeof(entry));           \
        }                                                                                          \
    }

static void capture_history(snapshot_t *snapshot, const record_t *record, int32_t world_size)
{
    const record_head_t *head = &snapshot->rank.head;
    size_t kept = head->event_count < MAX_EVENTS ? head->event_count : MAX_EVENTS;

    COPY(threads, head->thread_count, true)
    COPY(ops, SIZE_MAX, entry.request && !entry.completed && !op_outlived_call(record, i))
    COPY(comms, SIZE_MAX, entry.handle)
    COPY(locks, SIZE_MAX, entry.window)
    COPY(unexpected, record->unexpected_count, true)
    COPY(links, record->link_count, true)
    COPY(firings, head->firing_count, entry.time)
    sort(snapshot->firings, snapshot->count.firings, sizeof(firing_entry_t), compare_firings);
    snapshot->events = zeroed(kept, sizeof(event_t));
    snapshot->count.events = kept;
    for (size_t i = 0; i < kept; i++) {
        snapshot->events[i] = record->events[(head->event_count - kept + i) % MAX_EVENTS];
    }
    for (int32_t peer = 0; peer < world_size; peer++) {
        if (record->sent_to[peer]) {
            *APPEND(snapshot->sent, snapshot->count.sent) =
                (sent_entry_t){peer, record->sent_to[peer]};
        }
    }
}

void snapshots_capture(snapshots_t *list, const record_t *record, const pulse_t *pulse,
                       uint32_t spec_count, bool with_history)
{
    snapshot_t *snapshot = APPEND(list->items, list->count);

    snapshot->rank.state = pulse->state;
    snapshot->rank.gone_at = pulse->gone_at;
    snapshot->rank.is_damaged = pulse->is_damaged;
    if (!pulse->is_damaged) {
        memcpy(&snapshot->rank.head, &record->head, sizeof(record->head));
        COPY(counters, spec_count, true)
        if (memcmp(&record->survey, &(survey_t){0}, sizeof(survey_t)) != 0) {
            *APPEND(snapshot->surveys, snapshot->count.surveys) = record->survey;
        }
        if (with_history) {
            capture_history(snapshot, record, pulse->world_size);
        }
    }
    snapshot->rank.head.rank = pulse->rank;
    snapshot->rank.head.pid = pulse->pid;
    snapshot->rank.head.world_size = pulse->world_size;
    sanitise(snapshot);
}

void snapshots_clear(snapshots_t *list)
{
    for (size_t i = 0; i < list->count; i++) {
#define X(name, type, most) free(list->items[i].name);
        FOREACH_SECTION(X)
#undef X
    }
    free(list->items);
    *list = (snapshots_t){0};
}

static void write_section(FILE *out, const void *items, size_t count, size_t size)
{
    uint64_t stored_count = count;
    fwrite(&stored_count, sizeof(stored_count), 1, out);
    if (count) {
        fwrite(items, size, count, out);
    }
}

bool snapshots_save(const char *path, const snapshots_t *list, problem_t *problem)
{
    OWNED char *data = NULL;
    size_t size;
    FILE *out = open_memstream(&data, &size);
    file_header_t header = {RECORD_MAGIC, RECORD_VERSION, (uint32_t)list->count};

    fwrite(&header, sizeof(header), 1, out);
    for (size_t i = 0; i < list->count; i++) {
        const snapshot_t *snapshot = &list->items[i];
        fwrite(&snapshot->rank, sizeof(snapshot->rank), 1, out);
#define X(name, type, most) write_section(out, snapshot->name, snapshot->count.name, sizeof(type));
        FOREACH_SECTION(X)
#undef X
    }
    fclose(out);
    return file_write(path, data, size, problem);
}

typedef struct {
    const char *next;
    size_t left;
    bool is_broken;
} reader_t;

static void take(reader_t *reader, void *destination, size_t size)
{
    reader->is_broken = reader->is_broken || size > reader->left;
    if (!reader->is_broken) {
        memcpy(destination, reader->next, size);
        reader->next += size;
        reader->left -= size;
    }
}

static void *read_section(reader_t *reader, size_t most, size_t size, size_t *count)
{
    uint64_t stored_count = 0;

    take(reader, &stored_count, sizeof(stored_count));
    if (stored_count > most || stored_count * size > reader->left) {
        reader->is_broken = true;
    }
    if (reader->is_broken || stored_count == 0) {
        return NULL;
    }
    void *items = zeroed(stored_count, size);
    take(reader, items, stored_count * size);
    *count = stored_count;
    return items;
}

bool snapshots_parse(const void *data, size_t size, snapshots_t *list, problem_t *problem)
{
    reader_t reader = {data, size, false};
    file_header_t header = {0};

    take(&reader, &header, sizeof(header));
    if (header.magic != RECORD_MAGIC) {
        return fail(problem, "it is not a file of records");
    }
    if (header.version != RECORD_VERSION) {
        return fail(problem, "it has format %u, and this release reads %d", header.version,
                    RECORD_VERSION);
    }
    for (uint32_t i = 0; i < header.count && !reader.is_broken; i++) {
        snapshot_t *snapshot = APPEND(list->items, list->count);
        take(&reader, &snapshot->rank, sizeof(snapshot->rank));
#define X(name, type, most)                                                                        \
    snapshot->name = read_section(&reader, most, sizeof(type), &snapshot->count.name);
        FOREACH_SECTION(X)
#undef X
        if (checked_peer(snapshot->rank.head.rank) == NO_PEER) {
            snapshot->rank.head.rank = 0;
            reader.is_broken = true;
        }
        sanitise(snapshot);
    }
    return !reader.is_broken || fail(problem, "it is cut short or damaged");
}

bool snapshots_load(const char *path, snapshots_t *list, problem_t *problem)
{
    size_t size;
    OWNED char *data = file_read(path, SIZE_MAX / 8, &size);

    if (!data) {
        return fail(problem, "cannot read %s: %s", path, strerror(errno));
    }
    return snapshots_parse(data, size, list, problem) ||
           fail_within(problem, "cannot read %s", path);
}
