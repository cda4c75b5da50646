#include "injector/places/heap.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HEAP_SIZE = 1 << 28, ALIGNMENT = 16 };

static char *heap;

static void reserve(void)
{
    /* The system call itself, since UCX and Open MPI hook mmap. */
    heap = (char *)syscall(SYS_mmap, NULL, (size_t)HEAP_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
}

void *heap_take(size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Atomic size_t used;
    size_t start = atomic_fetch_add(&used, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);

    pthread_once(&once, reserve);
    if (heap == MAP_FAILED || start + size > HEAP_SIZE) {
        fputs("chaos: the injector is out of memory for its traps\n", stderr);
        _Exit(127);
    }
    return heap + start;
}
