/* Seeded decisions rest on these two functions: a change to either would
 * change what every saved schedule does. */
#ifndef CHAOS_PROTOCOL_HASH_H
#define CHAOS_PROTOCOL_HASH_H

#include <stdint.h>
#include <string.h>

/* The splitmix64 finaliser over both values. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    uint64_t mixed = (hash ^ value) + UINT64_C(0x9e3779b97f4a7c15) + (hash << 6);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++) {
        hash = hash_mix(hash, (unsigned char)*text);
    }
    return hash;
}

/* Uniform in [0, 1). */
static inline double hash_fraction(uint64_t hash)
{
    return (double)(hash >> 11) / (double)(UINT64_C(1) << 53);
}

/* This one is stored nowhere. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;

        memcpy(&word, (const char *)data + at, size - at < sizeof(word) ? size - at : sizeof(word));
        hash = hash_mix(hash, word);
    }
    return hash;
}

#endif
