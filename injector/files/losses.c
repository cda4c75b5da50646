#include "injector/files/losses.h"

#include "injector/runtime/rank.h"
#include "injector/runtime/remark.h"
#include "protocol/hash.h"
#include "protocol/outage.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_moved; /* in the file of the lost write, since that */

static bool is_of_loss(int file)
{
    struct stat status;

    return record->head.lost_write.size && fstat(file, &status) == 0 &&
           status.st_ino == record->head.lost_write.inode;
}

void losses_note_seek(int file)
{
    if (unlikely(record->head.lost_write.size) && is_of_loss(file) &&
        !(fcntl(file, F_GETFL) & O_APPEND)) {
        has_moved = true;
    }
}

/* Only its first piece is noted, from `taken` bytes on. */
static void note_loss(const file_call_t *call, int file, uint64_t start, const struct iovec *parts,
                      size_t taken)
{
    lost_write_t *lost = &record->head.lost_write;

    while (taken >= parts->iov_len) {
        start += parts->iov_len;
        taken -= parts++->iov_len;
    }
    *lost = (lost_write_t){.size = parts->iov_len - taken, .offset = start + taken};
    lost->hash = hash_bytes(0, (const char *)parts->iov_base + taken, lost->size);
    file_identify(file, &lost->inode, &lost->birth);
    memcpy(lost->path, call->path, sizeof(lost->path));
    has_moved = false;
    if (site_visited()) {
        remark_write(REMARK_COUNTERPART, site_visited()->note->call, site_visited()->note->address,
                     0, "%s", call->path);
    }
}

ssize_t losses_allow(const file_call_t *call, int file, off_t offset, const struct iovec *parts,
                     int count)
{
    lost_write_t *lost = &record->head.lost_write;
    size_t size = 0;
    firing_t firing = {0};

    for (int i = 0; i < count; i++) {
        size += parts[i].iov_len;
    }
    if (size) {
        file_call_hits(call, POINT_FILE_WRITE, size, &firing);
    }

    const effect_t *failure = firing_for(&firing, ACTION_FAIL);
    size_t taken = !failure                         ? size
                   : failure->amount < 0            ? 0
                   : (size_t)failure->amount < size ? (size_t)failure->amount
                                                    : size;
    if (failure && taken == size) {
        point_retract(failure);
    }
    if (taken == size && !is_of_loss(file)) {
        return (ssize_t)size;
    }

    /* The system call itself, since our lseek() would take this for the program's. */
    int from = fcntl(file, F_GETFL) & O_APPEND ? SEEK_END : SEEK_CUR;
    uint64_t start =
        (uint64_t)(offset == AT_POSITION ? syscall(SYS_lseek, file, 0L, from) : offset);

    pthread_mutex_lock(&lock);
    if (is_of_loss(file) && (has_moved || offset != AT_POSITION) && start <= lost->offset &&
        lost->offset < start + taken) {
        lost->size = 0;
    }
    if (taken < size && !lost->size) {
        note_loss(call, file, start, parts, taken);
    }
    pthread_mutex_unlock(&lock);
    if (failure && !taken) {
        errno = failure->error_number;
        return -1;
    }
    return (ssize_t)taken;
}
