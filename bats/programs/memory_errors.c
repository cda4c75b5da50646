/* It is built with AddressSanitizer, which has something to report in all cases but the first. */
#include "cases.h"

static void is_clean(void)
{
    MPI_Allreduce(MPI_IN_PLACE, payload, 1, MPI_CHAR, MPI_MAX, WORLD);
}

static void writes_after_free(void)
{
    volatile char *volatile block = malloc(1);

    free((char *)block); /* freed */
    *block = 0;          /* NOLINT: written */
}

static void leaks(void)
{
    for (int i = 0; i < 100; i++) {
        char *volatile block = malloc(1);

        *block = 0;
    }
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(is_clean), CASE(writes_after_free), CASE(leaks)};

    return RUN_CASES(cases);
}
