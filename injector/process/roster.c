#include "injector/process/roster.h"

#include "protocol/outage.h"
#include "protocol/plan.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

static bool read_range(int file, off_t index, roster_range_t *range)
{
    return pread(file, range, sizeof(*range), index * (off_t)sizeof(*range)) == sizeof(*range);
}

static int32_t find_or_add(int file, roster_range_t own)
{
    roster_range_t other;

    for (off_t i = 0; read_range(file, i, &other); i++) {
        if (other.job == own.job) {
            return other.first;
        }
    }
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (off_t i = 0; read_range(file, i, &other); i++) {
            if (other.size && own.first < other.first + other.size &&
                other.first < own.first + own.size) {
                own.first = other.first + other.size;
                has_moved = true;
            }
        }
    }
    return own.first + own.size <= MAX_RANKS && write(file, &own, sizeof(own)) == sizeof(own)
               ? own.first
               : -1;
}

int32_t roster_enter(const char *run_dir, uint64_t job, int32_t size, int32_t least, bool serves)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/" ROSTER_FILE, run_dir);

    int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0) {
        return -1;
    }
    flock(file, LOCK_EX);

    int32_t first = find_or_add(file, (roster_range_t){job, least, size, serves});
    close(file);
    return first;
}
