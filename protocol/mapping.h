/* The files that ranks and their watcher map. */
#ifndef CHAOS_PROTOCOL_MAPPING_H
#define CHAOS_PROTOCOL_MAPPING_H

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

/* Makes the file if need be; NULL with errno set if that fails. Its space is
 * taken now, so that a full file system is no SIGBUS later. */
static inline void *mapping_open(const char *path, size_t size, int flags)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
    void *memory = MAP_FAILED;

    if (file >= 0) {
        if ((errno = posix_fallocate(file, 0, (off_t)size)) == 0) {
            memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        }
        close(file);
    }
    return memory == MAP_FAILED ? NULL : memory;
}

#endif
