#include "injector/process/sanitizers.h"

#include "injector/runtime/ending.h"
#include "injector/runtime/leaks.h"
#include "injector/runtime/remark.h"
#include "injector/runtime/symbols.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FRAMES = 8 };

#define FIND(type, name) ((type)dlsym(RTLD_DEFAULT, name))

/* As "AddressSanitizer: heap-use-after-free"; empty until a report has ended. */
static char kind[128];

/* For memory that was used after it was freed, the line of the free is the one to mend. */
static void note_free(void)
{
    void *(*address)(void) = FIND(void *(*)(void), "__asan_get_report_address");
    size_t (*stack)(void *, void **, size_t, int *) =
        FIND(size_t(*)(void *, void **, size_t, int *), "__asan_get_free_stack");
    void *frames[MOST_FRAMES];
    size_t count = address && stack && strstr(kind, "free")
                       ? stack(address(), frames, MOST_FRAMES, &(int){0})
                       : 0;

    /* The first frame is the sanitizer's own free(). */
    if (count > 1) {
        remark_write(REMARK_COUNTERPART, call_name(CALL_nothing), (uintptr_t)frames[1] + 1, 0,
                     "freed");
    }
}

static void on_death(void)
{
    const char *(*describe)(void) = FIND(const char *(*)(void), "__asan_get_report_description");
    int (*has_report)(void) = FIND(int (*)(void), "__asan_report_present");

    /* A runtime that is linked into the program keeps its summary to itself. */
    if (!*kind && describe && has_report && has_report()) {
        snprintf(kind, sizeof(kind), "AddressSanitizer: %s", describe());
    }
    note_free();
    ending_by_sanitizer(*kind                             ? kind
                        : ending_is_exiting() && describe ? "LeakSanitizer: memory leak"
                                                          : "a sanitizer's report");
}

/* The runtime calls this with the last line of each report:
 * "SUMMARY: ThreadSanitizer: data race file.c:12 in f". */
WRAPPER(void, __sanitizer_report_error_summary, (const char *summary))
{
    const char *name = strchr(summary, ' ') ? strchr(summary, ' ') + 1 : summary;
    size_t length = 0;

    NEXT(__sanitizer_report_error_summary)(summary);
    /* The kind ends before the place, which is the first word with a slash, a dot or a bracket. */
    for (size_t word; name[length]; length += word + (name[length + word] != '\0')) {
        word = strcspn(name + length, " \n");
        if (strcspn(name + length, "/.(") < word) {
            break;
        }
    }
    while (length > 0 && isspace((unsigned char)name[length - 1])) {
        length--;
    }
    snprintf(kind, sizeof(kind), "%.*s", (int)length, name);
    if (strstr(summary, " leaked in ")) {
        snprintf(kind, sizeof(kind), "LeakSanitizer: memory leak");
    }
    /* That one lets the program go on, and fails it only as it exits. */
    if (strncmp(kind, "ThreadSanitizer", strlen("ThreadSanitizer")) == 0) {
        ending_by_sanitizer(kind);
    }
}

WRAPPER(const char *, __lsan_default_suppressions, (void))
{
    return "leak:libmpi\nleak:libmca_\nleak:mca_*.so\nleak:libopen-pal\nleak:libopen-rte\n"
           "leak:libpmix\nleak:libhwloc\nleak:libevent_\nleak:liboshmem\nleak:libucp\n"
           "leak:libuct\nleak:libucs\nleak:libucm\nleak:libibverbs\nleak:libfiu\n";
}

void sanitizers_start(void)
{
    void (*set_callback)(void (*)(void)) =
        FIND(void (*)(void (*)(void)), "__sanitizer_set_death_callback");

    if (set_callback) {
        set_callback(on_death);
        leaks_start();
    }
}
