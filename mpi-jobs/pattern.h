/* Test data in which every byte depends on whose it is, so that a lost,
 * misplaced or stale byte shows. */
#ifndef CHAOS_MPI_JOBS_PATTERN_H
#define CHAOS_MPI_JOBS_PATTERN_H

#include <chaos.h>
#include <stdint.h>

static inline uint32_t pattern_key(int sender, int receiver, int step)
{
    return (uint32_t)sender * 0x9e3779b1U + (uint32_t)receiver * 0x85ebca6bU +
           (uint32_t)step * 0xc2b2ae35U;
}

static inline unsigned char pattern_byte(uint32_t key, size_t offset)
{
    return (unsigned char)((key + (uint32_t)offset * 0x27d4eb2fU) >> 24);
}

static inline void pattern_fill(void *buffer, size_t size, uint32_t key)
{
    for (size_t i = 0; i < size; i++) {
        ((unsigned char *)buffer)[i] = pattern_byte(key, i);
    }
}

static inline void pattern_check(const void *buffer, size_t size, uint32_t key, const char *what)
{
    for (size_t i = 0; i < size; i++) {
        if (((const unsigned char *)buffer)[i] != pattern_byte(key, i)) {
            char message[160];
            snprintf(message, sizeof(message), "%s: byte %zu of %zu is wrong", what, i, size);
            chaos_corrupt(message);
        }
    }
}

static inline void expect_equal(long long found, long long wanted, const char *what)
{
    if (found != wanted) {
        char message[160];
        snprintf(message, sizeof(message), "%s is %lld, not %lld", what, found, wanted);
        chaos_corrupt(message);
    }
}

static inline unsigned char *buffer_create(size_t size)
{
    unsigned char *buffer = calloc(size ? size : 1, 1);
    if (!buffer) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    return buffer;
}

#endif
