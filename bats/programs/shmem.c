/* Bugs in OpenSHMEM programs, chosen by name. With the argument `fixed`, each is closed. */
#include <shmem.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 4 };

static bool is_fixed;
static int me;
static long flag, data[WORDS], lock;

static void require(bool holds)
{
    if (!holds) {
        shmem_global_exit(1);
    }
}

static void signals_wrong_pe(void)
{
    if (me == 0) {
        shmem_long_p(&flag, 1, is_fixed);
    } else {
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1); /* the wait */
    }
}

static void spins_on_fetch(void)
{
    if (me == 0 && is_fixed) {
        shmem_long_atomic_set(&flag, 1, 0);
    }
    while (me == 1 && shmem_long_atomic_fetch(&flag, 0) == 0) {
    }
}

static void keeps_lock(void)
{
    if (me == 0) {
        shmem_set_lock(&lock);
    }
    shmem_barrier_all();
    if (me == 1) {
        shmem_set_lock(&lock);
    }
    if (me == 1 || is_fixed) {
        shmem_clear_lock(&lock);
    }
}

static void lacks_fence(void)
{
    if (me == 0) {
        shmem_long_put(data, (long[WORDS]){1, 2, 3, 4}, WORDS, 1);
        if (is_fixed) {
            shmem_fence();
        }
        shmem_long_p(&flag, 1, 1);
    } else {
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
        require(data[WORDS - 1] == WORDS);
    }
}

/* Correct: values of every kind pass through the wrappers. */
static void passes_values(void)
{
    static long double wide;
    static float narrow;
    static double sum, term = 1.5, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    static long sync[SHMEM_REDUCE_SYNC_SIZE];

    for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++) {
        sync[i] = SHMEM_SYNC_VALUE;
    }
    shmem_longdouble_p(&wide, 2.5L + me, 1 - me);
    shmem_ctx_float_p(SHMEM_CTX_DEFAULT, &narrow, 0.5F + (float)me, 1 - me);
    shmem_barrier_all();
    shmem_double_sum_to_all(&sum, &term, 1, 0, 0, 2, work, sync);
    require(shmem_longdouble_g(&wide, 1 - me) == 2.5L + me &&
            shmem_float_g(&narrow, 1 - me) == 0.5F + (float)me && sum == 3);
}

/* shmem_sync_all completes no put. */
static void reads_unquiet_put(void)
{
    if (me == 0) {
        shmem_long_p(&flag, 1, 1); /* unquiet */
    }
    (is_fixed ? shmem_barrier_all : shmem_sync_all)();
    if (me == 1) {
        *data = *(volatile long *)&flag; /* early load */
    }
}

static void refills_put(void)
{
    volatile long word = 1;

    shmem_long_put_nbi(&flag, (long *)&word, 1, 1 - me); /* not blocking */
    if (is_fixed) {
        shmem_quiet();
    }
    word = 2;
    shmem_quiet();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"signals_wrong_pe", signals_wrong_pe},
                 {"spins_on_fetch", spins_on_fetch},
                 {"keeps_lock", keeps_lock},
                 {"reads_unquiet_put", reads_unquiet_put},
                 {"refills_put", refills_put},
                 {"lacks_fence", lacks_fence},
                 {"passes_values", passes_values}};

    is_fixed = argc > 2;
    for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            shmem_init();
            me = shmem_my_pe();
            cases[i].run();
            shmem_barrier_all();
            shmem_finalize();
            return 0;
        }
    }
    return 2;
}
