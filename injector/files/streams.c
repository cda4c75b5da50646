#include "injector/files/streams.h"

#include "injector/files/losses.h"
#include "injector/runtime/trial.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TABLE_SLOTS = 21 }; /* of glibc's struct _IO_jump_t */

static ssize_t (*real_read)(FILE *stream, void *data, ssize_t size);
static ssize_t (*real_write)(FILE *stream, const void *data, ssize_t size);
static off64_t (*real_seek)(FILE *stream, off64_t offset, int from);

static ssize_t read_stream(FILE *stream, void *data, ssize_t size)
{
    FOLLOW_FILE("stdio's read", fileno(stream), NULL, false)
    return real_read(stream, data, size);
}

/* As glibc's, it goes on after a short write, and marks the stream after a failed one. */
static ssize_t write_stream(FILE *stream, const void *data, ssize_t size)
{
    FOLLOW_FILE("stdio's write", fileno(stream), NULL, true)
    ssize_t done = 0;

    if (!followed.is_followed) {
        return real_write(stream, data, size);
    }
    while (done < size) {
        struct iovec rest = {(char *)data + done, (size_t)(size - done)};
        ssize_t allowed = losses_allow(&followed, fileno(stream), AT_POSITION, &rest, 1);
        ssize_t written = allowed < 0 ? 0 : real_write(stream, rest.iov_base, allowed);

        done += written;
        if (written != allowed) {
            stream->_flags |= _IO_ERR_SEEN;
            break;
        }
    }
    return done;
}

static off64_t seek_stream(FILE *stream, off64_t offset, int from)
{
    if (from != SEEK_CUR || offset) {
        losses_note_seek(fileno(stream));
    }
    return real_seek(stream, offset, from);
}

/* Returns how many it has replaced. Other data may share the table's pages, so they stay writable.
 */
static int divert(void **table)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), first = (uintptr_t)table / page * page;
    int count = 0;

    if (!table || mprotect((void *)first, (uintptr_t)(table + TABLE_SLOTS) - first,
                           PROT_READ | PROT_WRITE) != 0) {
        return 0;
    }
    for (void **slot = table; slot < table + TABLE_SLOTS; slot++) {
        void *ours = !*slot                        ? NULL
                     : *slot == (void *)real_read  ? (void *)read_stream
                     : *slot == (void *)real_write ? (void *)write_stream
                     : *slot == (void *)real_seek  ? (void *)seek_stream
                                                   : NULL;

        count += ours != NULL;
        *slot = ours ? ours : *slot;
    }
    return count;
}

void streams_follow(void)
{
    if (!point_needs_files) {
        return;
    }
    real_read = dlsym(RTLD_NEXT, "_IO_file_read");
    real_write = dlsym(RTLD_NEXT, "_IO_file_write");
    real_seek = dlsym(RTLD_NEXT, "_IO_file_seek");
    if (divert(dlsym(RTLD_NEXT, "_IO_file_jumps")) != 3 ||
        divert(dlsym(RTLD_NEXT, "_IO_wfile_jumps")) != 3) {
        trial_report(DOUBTS_FILE, "the reads and writes of stdio cannot be followed in this libc");
    }
}
