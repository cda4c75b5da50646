#include "injector/process/batch.h"

#include "injector/runtime/rank.h"
#include "protocol/batch.h"
#include "protocol/mapping.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <wchar.h>

enum { LINES_BEFORE_BATCHES = 20000, STREAM_METHODS = 21 };

typedef ssize_t stream_write_t(FILE *stream, const void *data, ssize_t size);

static stream_write_t *real_write;
static const char *directory;
static FILE *output;
static batch_t *batch; /* private memory, until batching starts */
static uint64_t lines;
static atomic_bool is_batching;
static bool is_own_flush; /* under the lock of stdout */

static bool goes_to_output_file(void)
{
    char path[PATH_MAX];
    struct stat named, opened;

    snprintf(path, sizeof(path), OUTPUT_FILE_FORMAT, directory, rank_self);
    return stat(path, &named) == 0 && fstat(fileno(output), &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* The buffer has just been written. It keeps its address, which stdio is using. */
static void start_batching(void)
{
    char path[PATH_MAX];
    int error = errno;

    snprintf(path, sizeof(path), BATCH_FILE_FORMAT, directory, rank_self);

    void *shared =
        __flbf(output) && goes_to_output_file() ? mapping_open(path, sizeof(*batch), O_EXCL) : NULL;
    if (shared && mremap(shared, sizeof(*batch), sizeof(*batch), MREMAP_MAYMOVE | MREMAP_FIXED,
                         batch) == batch) {
        batch->offset = lseek(fileno(output), 0, SEEK_CUR);
        is_batching = setvbuf(output, NULL, _IOFBF, 0) == 0;
    }
    errno = error;
}

/* Unless the program flushes, an unfinished line is held back, so that no other writer splits it.
 */
static ssize_t write_batch(const char *data, size_t size)
{
    const char *last =
        size == sizeof(batch->buffer) || is_own_flush ? memrchr(data, '\n', size) : NULL;
    size_t held = last ? (size_t)(data + size - (last + 1)) : 0;

    held = held <= sizeof(batch->carry) ? held : 0;
    if (batch->carried) {
        real_write(output, batch->carry, batch->carried);
    }

    ssize_t written = real_write(output, data, (ssize_t)(size - held));
    int error = errno;

    memcpy(batch->carry, data + size - held, held);
    batch->carried = (uint32_t)held;
    if (data == batch->buffer) {
        memset(batch->buffer, 0, size);
    }
    batch->offset = lseek(fileno(output), 0, SEEK_CUR);
    errno = error;
    return written == (ssize_t)(size - held) ? (ssize_t)size : written;
}

/* It gives up if another thread is printing: the two have no order then, and it may wait for us. */
static void flush_batch(void)
{
    if (is_batching && ftrylockfile(output) == 0) {
        is_own_flush = output->_IO_buf_base == batch->buffer &&
                       memchr(batch->buffer, '\n', __fpending(output));
        if (is_own_flush) {
            fflush_unlocked(output);
        }
        is_own_flush = false;
        funlockfile(output);
    }
}

static ssize_t on_write(FILE *stream, const void *data, ssize_t size)
{
    if (stream == output && is_batching) {
        return write_batch(data, (size_t)size);
    }
    if (stream == stderr) {
        flush_batch();
    }

    ssize_t written = real_write(stream, data, size);
    if (stream == output && data == batch->buffer && ++lines == LINES_BEFORE_BATCHES) {
        start_batching();
    }
    return written;
}

static void leave_to_parent(void)
{
    lines = LINES_BEFORE_BATCHES;
    if (atomic_exchange(&is_batching, false)) {
        (void)!mmap(batch, sizeof(*batch), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        if (output->_IO_buf_base == batch->buffer) {
            __fpurge(output);
            setvbuf(output, batch->buffer, _IOLBF, sizeof(batch->buffer));
        }
    }
}

/* glibc's streams write through a read-only table of methods, and through no call that could be
 * wrapped. */
static bool divert_stream_writes(void)
{
    stream_write_t **methods = dlsym(RTLD_NEXT, "_IO_file_jumps");
    uintptr_t page_size = (uintptr_t)getpagesize();

    real_write = (stream_write_t *)dlsym(RTLD_NEXT, "_IO_file_write");
    for (size_t i = 0; methods && real_write && i < STREAM_METHODS; i++) {
        char *page = (char *)&methods[i] - (uintptr_t)&methods[i] % page_size;

        /* The page stays writable, since in some releases it also has variables. */
        if (methods[i] == real_write && mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0) {
            methods[i] = on_write;
            return true;
        }
    }
    return false;
}

void batch_prepare(const char *run_dir)
{
    char mark[PATH_MAX];

    snprintf(mark, sizeof(mark), "%s/" WHOLE_OUTPUT_MARK, run_dir);
    if (access(mark, F_OK) != 0 || !__flbf(stdout) || fwide(stdout, 0) > 0) {
        return;
    }
    directory = run_dir;
    output = stdout;
    batch = mmap(NULL, sizeof(*batch), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (batch != MAP_FAILED && divert_stream_writes()) {
        pthread_atfork(flush_batch, NULL, leave_to_parent);
        setvbuf(output, batch->buffer, _IOLBF, sizeof(batch->buffer));
    }
}
