/* Bytes that follow one another, counted from some base. */
#ifndef CHAOS_RUNTIME_BYTE_RUN_H
#define CHAOS_RUNTIME_BYTE_RUN_H

#include <stdint.h>

typedef struct {
    int64_t start, end;
} byte_run_t;

#endif
