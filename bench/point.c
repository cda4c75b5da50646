/* Prints the nanoseconds that one disarmed point takes: point ours|libfiu */
#include "injector/runtime/point.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { OUR_ROUNDS = 400000000, THEIR_ROUNDS = 10000000 };

/* The loop's own instructions are counted too, which favours libfiu. */
static double time_ours(void)
{
    uint64_t start = clock_now();

    for (int i = 0; i < OUR_ROUNDS; i++) {
        if (point_is_armed(POINT_MEM_REG)) {
            point_pass(POINT_MEM_REG, NO_PEER, 0);
        }
    }
    return (double)(clock_now() - start) / OUR_ROUNDS;
}

static double time_libfiu(void)
{
    /* From the library itself, past the injector's wrapper of the same name. */
    void *library = dlopen("libfiu.so.0", RTLD_NOW);
    int (*init)(unsigned) = (int (*)(unsigned))dlsym(library, "fiu_init");
    int (*fails)(const char *) = (int (*)(const char *))dlsym(library, "fiu_fail");

    init(0);
    uint64_t start = clock_now();
    for (int i = 0; i < THEIR_ROUNDS; i++) {
        fails("uct/md/reg");
    }
    return (double)(clock_now() - start) / THEIR_ROUNDS;
}

int main(int argc, char **argv)
{
    printf("%f\n", argc > 1 && strcmp(argv[1], "ours") == 0 ? time_ours() : time_libfiu());
    return 0;
}
