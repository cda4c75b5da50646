#include "runner/compare/sample.h"

#include "runner/compare/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK = 1 << 16, MOST_MAPPED = 16 << 20 };

static void copy_text(FILE *in, FILE *out, const GPtrArray *masks, sample_t *sample)
{
    g_auto(reader_t) reader = {.in = in, .masks = masks};

    for (span_t line; reader_next(&reader, &line);) {
        fwrite_unlocked(line.start, 1, span_length(line), out);
        fputc_unlocked('\n', out);
    }
    sample->log_lines += reader.log_lines;
}

static bool copy_file(const char *path, bool may_be_binary, FILE *out, const GPtrArray *masks,
                      sample_t *sample)
{
    FILE *in = fopen(path, "re");
    g_autofree char *chunk = g_malloc(CHUNK);
    size_t count = in && may_be_binary ? fread(chunk, 1, CHUNK, in) : 0;

    sample->is_text = !memchr(chunk, '\0', count);
    if (in && sample->is_text) {
        rewind(in);
        copy_text(in, out, masks, sample);
    }
    for (; !sample->is_text && count > 0; count = fread(chunk, 1, CHUNK, in)) {
        fwrite(chunk, 1, count, out);
    }

    bool is_read = in && !ferror(in);
    return (!in || fclose(in) == 0) && is_read;
}

static bool map(sample_t *sample, FILE *copy, const char *scratch, problem_t *problem)
{
    if (fflush(copy) != 0 || ferror(copy)) {
        return fail(problem, "cannot write in %s: %s", scratch, strerror(errno));
    }
    sample->size = (size_t)ftello(copy);
    if (sample->size > UINT32_MAX) {
        return fail(problem, "it is larger than 4 GiB");
    }

    /* An empty file cannot be mapped. */
    void *data = mmap(NULL, sample->size + 1, PROT_READ, MAP_SHARED, fileno(copy), 0);
    sample->data = data == MAP_FAILED ? NULL : data;
    return sample->data || fail(problem, "cannot map its copy: %s", strerror(errno));
}

sample_t *sample_take(const strings_t *paths, bool may_be_binary, const GPtrArray *masks,
                      const char *scratch, problem_t *problem)
{
    g_autoptr(sample_t) sample = g_new0(sample_t, 1);
    g_autofree char *name = g_build_filename(scratch, "sample-XXXXXX", NULL);
    int file = mkostemp(name, O_CLOEXEC);
    FILE *copy = file < 0 ? NULL : fdopen(file, "w+");
    bool is_taken = copy || fail(problem, "cannot write in %s: %s", scratch, strerror(errno));

    unlink(name);
    sample->is_text = true;
    EACH (path, *paths) {
        is_taken = is_taken && (copy_file(*path, may_be_binary, copy, masks, sample) ||
                                fail(problem, "cannot read %s: %s", *path, strerror(errno)));
    }
    is_taken = is_taken && map(sample, copy, scratch, problem);
    if (copy) {
        fclose(copy);
    }
    return is_taken ? g_steal_pointer(&sample) : NULL;
}

void sample_free(sample_t *sample)
{
    if (sample && sample->data) {
        munmap((void *)sample->data, sample->size + 1);
    }
    if (sample) {
        g_clear_pointer(&sample->groups, g_hash_table_unref);
        g_free(sample->lines.items);
        g_free(sample);
    }
}

static void note_read(sample_t *sample, size_t bytes)
{
    sample->read_since_release += bytes;
    if (sample->read_since_release >= MOST_MAPPED) {
        madvise((void *)sample->data, sample->size, MADV_DONTNEED);
        sample->read_since_release = 0;
    }
}

size_t samples_first_difference(sample_t *a, sample_t *b, size_t start)
{
    size_t end = MIN(a->size, b->size), at = start;

    for (size_t step = 1; at < end; step = MIN(2 * step, CHUNK)) {
        step = MIN(step, end - at);
        note_read(a, step);
        note_read(b, step);
        if (memcmp(a->data + at, b->data + at, step) != 0) {
            while (a->data[at] == b->data[at]) {
                at++;
            }
            break;
        }
        at += step;
    }
    return MIN(at, end);
}

static span_t line_at(const sample_t *sample, uint32_t offset)
{
    return (span_t){sample->data + offset,
                    memchr(sample->data + offset, '\n', sample->size - offset)};
}

span_t sample_line(sample_t *sample, uint32_t offset)
{
    span_t line = line_at(sample, offset);

    note_read(sample, span_length(line));
    return line;
}

line_group_t *sample_group(const sample_t *sample, uint64_t shape)
{
    return g_hash_table_lookup(sample->groups, &shape);
}

void sample_index(sample_t *sample)
{
    if (sample->groups) {
        return;
    }
    sample->groups = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (size_t offset = 0; offset < sample->size;) {
        span_t line = sample_line(sample, (uint32_t)offset);
        uint64_t shape = span_shape(line);
        line_group_t *group = sample_group(sample, shape);
        uint32_t index = (uint32_t)sample->lines.count;

        PUSH(sample->lines)->offset = (uint32_t)offset;
        if (!group) {
            group = g_memdup2(&(line_group_t){shape, index, .last = index}, sizeof(*group));
            g_hash_table_add(sample->groups, group);
        }
        sample->lines.items[group->last].next = index;
        group->last = index;
        group->count++;
        offset += span_length(line) + 1;
    }
}

static int compare_lines(const void *first, const void *second, void *sample)
{
    span_t a = line_at(sample, *(const uint32_t *)first),
           b = line_at(sample, *(const uint32_t *)second);

    return memcmp(a.start, b.start, MIN(span_length(a), span_length(b)) + 1);
}

uint32_t *sample_offsets(sample_t *sample, const line_group_t *group, bool sorted)
{
    uint32_t *offsets = g_new(uint32_t, group->count);

    for (uint32_t i = 0, index = group->first; i < group->count; i++) {
        offsets[i] = sample->lines.items[index].offset;
        index = sample->lines.items[index].next;
    }
    if (sorted && group->count > 1) {
        qsort_r(offsets, group->count, sizeof(*offsets), compare_lines, sample);
        note_read(sample, group->count * span_length(line_at(sample, *offsets)));
    }
    return offsets;
}
