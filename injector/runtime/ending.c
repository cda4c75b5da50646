#include "injector/runtime/ending.h"

#include "injector/runtime/outage.h"
#include "injector/runtime/rank.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/signals.h"
#include "injector/runtime/thread.h"

#include <assert.h>
#include <execinfo.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

/* On another host, the launcher may end the watcher along with the ranks. */
#define REMOTE_EXIT_WAIT (2 * SECOND)

static atomic_bool ended_badly, is_exiting;

/* Only the first bad end is kept. A clean exit may yet turn into a crash, in a
 * destructor. Signal-safe once ending_install() has loaded the unwinder. */
static void note_ending(end_kind_t kind, int code, const char *message)
{
    ending_t *ending = &record->head.ending;
    void *frames[MAX_FRAMES];
    bool is_bad = kind != END_EXIT || code != 0;

    if (!rank_is_attached() || record->head.pid != getpid() ||
        (is_bad ? atomic_exchange(&ended_badly, true) : ended_badly)) {
        return;
    }
    ending->complete = 0;
    ending->time = clock_now();
    ending->code = code;
    ending->tid = gettid();
    strncpy(ending->message, message, sizeof(ending->message) - 1);
    atomic_thread_fence(memory_order_release); /* the details, then the kind */
    ending->kind = kind;
    if (kind != END_EXIT) {
        int count = backtrace(frames, MAX_FRAMES);
        for (int i = 0; i < count; i++) {
            ending->frames[i] = (uintptr_t)frames[i];
        }
        ending->frame_count = (uint32_t)count;
    }
    ending->complete = 1;
}

static void end_and_wait(end_kind_t kind, int code, const char *message)
{
    note_ending(kind, code, message);
    if (rank_is_attached()) {
        rest_until_dismissed(FOREVER);
    }
}

static void on_fatal(int number)
{
    end_and_wait(END_SIGNAL, number, "");
}

static void on_exit_status(int status, void *unused)
{
    (void)unused;
    note_ending(END_EXIT, status & 0xff, "");
    if (board->is_remote) {
        rest_until_dismissed(REMOTE_EXIT_WAIT);
    }
}

static _Unwind_Reason_Code stop_unwinding(struct _Unwind_Context *frame, void *unused)
{
    (void)frame, (void)unused;
    return _URC_NORMAL_STOP;
}

void ending_install(void)
{
    void *frame;

    backtrace(&frame, 1);
    /* Our own copy of the unwinder sets itself up at its first use, which an exception skips. */
    _Unwind_Backtrace(stop_unwinding, NULL);
    signals_catch_fatal(on_fatal);
    on_exit(on_exit_status, NULL);
}

void ending_begin_exit(int status)
{
    is_exiting = true;
    if (status & 0xff) {
        note_ending(END_EXIT, status & 0xff, "");
    }
}

bool ending_is_exiting(void)
{
    return is_exiting;
}

void ending_foretell(const char *what, const char *place)
{
    if (rank_is_attached() && record->head.pid == getpid() && !ended_badly) {
        snprintf(record->head.ending.message, sizeof(record->head.ending.message), "%.200s\n%.200s",
                 what, place);
    }
}

void ending_by_sanitizer(const char *kind)
{
    end_and_wait(END_SIGNAL, 0, kind);
}

void ending_corrupt(const char *format, ...)
{
    char message[sizeof(record->head.ending.message)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    fprintf(stderr, "chaos: %s\n", message);
    end_and_wait(END_CORRUPT, 0, message);
    _Exit(1);
}

void ending_abort(int code, const char *how)
{
    end_and_wait(END_ABORT, code, how);
}

void ending_see_write(const void *data, size_t size)
{
    static const char command[] = "cmd=abort exitcode="; /* of PMI's wire protocol */
    enum { ERROR_CLASS_MASK = 0x7f }; /* the rest of a code differs from run to run */
    char text[sizeof(command) + 16] = "";

    if (record->head.flags & RANK_IS_MPICH && size >= sizeof(command) && thread_state.entry &&
        thread_state.entry->call != CALL_nothing && memcmp(data, command, strlen(command)) == 0) {
        memcpy(text, data, size < sizeof(text) ? size : sizeof(text) - 1);
        ending_abort((int)strtol(text + strlen(command), NULL, 10) & ERROR_CLASS_MASK,
                     "MPI's error handler");
    }
}

void ending_by_fault(void)
{
    note_ending(END_INJECTED, SIGKILL, "");
    kill(getpid(), SIGKILL);
}

void ending_wrong_data(const char *what)
{
    end_and_wait(END_CORRUPT, 0, what);
}

EXPORT void _exit(int status)
{
    on_exit_status(status, NULL);
    _Exit(status);
}

static void note_assertion(const char *file, unsigned line, const char *text)
{
    char message[sizeof(record->head.ending.message)];
    const char *slash = strrchr(file, '/');

    snprintf(message, sizeof(message), "%s:%u %s", slash ? slash + 1 : file, line, text);
    note_ending(END_SIGNAL, SIGABRT, message);
}

/* Noted here, and not at the abort, which UCX_HANDLE_ERRORS may put off. */
EXPORT void ucs_fatal_error_message(const char *file, unsigned line, const char *function,
                                    char *text);
EXPORT void ucs_fatal_error_message(const char *file, unsigned line, const char *function,
                                    char *text)
{
    if (outage_takes_abort(file, text)) {
        ending_by_fault();
    }
    note_assertion(file, line, text);
    REAL(ucs_fatal_error_message)(file, line, function, text);
}

EXPORT void __assert_fail(const char *expression, const char *file, unsigned line,
                          const char *function)
{
    char text[256];
    snprintf(text, sizeof(text), "Assertion `%s' failed", expression);
    note_assertion(file, line, text);
    REAL(__assert_fail)(expression, file, line, function);
    abort();
}
