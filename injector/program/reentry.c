/* Runs main() once for each schedule of a sweep, with MPI started only once. */
#include "injector/mpi/lifetime.h"
#include "injector/mpi/objects.h"
#include "injector/process/attach.h"
#include "injector/program/image.h"
#include "injector/program/round.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rank.h"
#include "injector/ucx/requests.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int main_t(int argc, char **argv, char **environment);

static main_t *programs_main;
static jmp_buf round_end;
static pid_t looping_thread;

static uint64_t count_entries(const char *path)
{
    DIR *directory = opendir(path);
    uint64_t count = 0;

    while (directory && readdir(directory)) {
        count++;
    }
    if (directory) {
        closedir(directory);
    }
    return count;
}

static void note_held(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char pages[32] = "";

    if (file) {
        (void)!fgets(pages, sizeof(pages), file);
        fclose(file);
    }
    record->head.held[HELD_MEMORY] = strtoull(pages, NULL, 10) * (uint64_t)getpagesize();
    record->head.held[HELD_FILES] = count_entries("/proc/self/fd");
    record->head.held[HELD_THREADS] = count_entries("/proc/self/task");
    record->head.held[HELD_HANDLES] += requests_count();
}

static void flush_output(void)
{
    void (*flush_fortran)(int *unit) = (void (*)(int *))dlsym(RTLD_DEFAULT, "_gfortran_flush_i4");

    fflush(NULL);
    if (flush_fortran) {
        flush_fortran(NULL);
    }
}

/* A program may change its arguments, as strtok and getopt do. */
static char **copy_words(int count, char **words)
{
    size_t size = ((size_t)count + 1) * sizeof(*words);

    for (int i = 0; i < count; i++) {
        size += strlen(words[i]) + 1;
    }

    char **copy = allocate(size), *next = (char *)&copy[count + 1];
    for (int i = 0; i < count; i++) {
        copy[i] = next;
        next = stpcpy(next, words[i]) + 1;
    }
    copy[count] = NULL;
    return copy;
}

static void reset_libc(int directory)
{
    (void)!fchdir(directory);
    clearerr(stdin);
    srandom(1);
    seed48((unsigned short[3]){0});
    optind = 1;
}

/* A main() that fails, or that leaves MPI running, ends the process as it would have. */
static void run_round(int argc, char **argv)
{
    if (setjmp(round_end) == 0) {
        exit(programs_main(argc, argv, environ));
    }
}

static int run_rounds(int argc, char **argv, char **environment)
{
    int directory = open(".", O_PATH | O_CLOEXEC);
    char **first = copy_words(argc, argv), **words = NULL;

    (void)environment;
    looping_thread = gettid();
    lifetime_keep_alive();
    for (run_round(argc, argv);; run_round(argc, words)) {
        image_destruct();
        flush_output();
        record->head.held[HELD_HANDLES] = objects_restart();
        if (point_plan()->spec_count == 0) {
            note_held();
        }
        if (!round_await_next()) {
            break;
        }
        free(words);
        words = copy_words(argc, first);
        record->head.program_threads = 1;
        reset_libc(directory);
        lifetime_restart();
        image_restore(argc, words);
    }
    _Exit(0); /* nobody watches any more, and the destructors have run */
}

/* glibc's own call of exit() would not pass the wrapper. */
static int run_once(int argc, char **argv, char **environment)
{
    int status = programs_main(argc, argv, environment);

    ending_begin_exit(status);
    return status;
}

EXPORT void exit(int status)
{
    if (looping_thread && status == 0 && lifetime_is_over() && looping_thread == gettid()) {
        longjmp(round_end, 1);
    }
    ending_begin_exit(status);
    REAL(exit)(status);
    __builtin_unreachable();
}

EXPORT int __libc_start_main(main_t *main, int argc, char **argv, void *init, void *fini,
                             void *loader_fini, void *stack_end);
EXPORT int __libc_start_main(main_t *main, int argc, char **argv, void *init, void *fini,
                             void *loader_fini, void *stack_end)
{
    programs_main = main;
    if (attach_may_reenter()) {
        image_save();
    }
    return REAL(__libc_start_main)(attach_may_reenter() ? run_rounds
                                   : rank_self >= 0     ? run_once
                                                        : main,
                                   argc, argv, init, fini, loader_fini, stack_end);
}
