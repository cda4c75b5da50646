#include "runner/launch/pair.h"

#include "protocol/board.h"
#include "protocol/outage.h"
#include "runner/base/files.h"
#include "runner/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define READY_PATIENCE (60 * SECOND)
/* A server that ends by itself does so soon after its client, and may yet fail. */
#define EXIT_PATIENCE (500 * MILLISECOND)

enum { MOST_BYTES = 16 << 20 };

/* The kernel's table says so. A probe would use up a server that accepts only once. */
static bool port_listens(guint64 port)
{
    static const char *const tables[] = {"/proc/net/tcp", "/proc/net/tcp6"};
    g_autofree char *row = g_strdup_printf(":%04X 0+:0000 0A ", (unsigned)port);
    bool listens = false;

    for (size_t i = 0; i < G_N_ELEMENTS(tables) && !listens; i++) {
        g_autofree char *table = file_read(tables[i], MOST_BYTES, NULL);

        listens = g_regex_match_simple(row, or_empty(table), G_REGEX_RAW, 0);
    }
    return listens;
}

static bool is_ready(const char *ready, const char *output)
{
    guint64 port;
    size_t size;

    if (!*ready) {
        return file_exists(getenv(ENV_HOST_DIR), LISTENS_FILE);
    }
    if (g_ascii_string_to_unsigned(ready, 10, 1, UINT16_MAX, &port, NULL)) {
        return port_listens(port);
    }

    g_autofree char *printed = file_read(output, MOST_BYTES, &size);
    return printed && memmem(printed, size, ready, strlen(ready));
}

typedef struct {
    char *const *argv;
    const char *output; /* NULL for the client */
    pid_t pid;          /* 0 once it has ended */
    int status;
} side_t;

typedef struct {
    side_t client, server;
    uint64_t down_time;
    int log;
    LIST_OF(outage_entry_t) killed; /* and not yet started again */
    bool has_restarted_process;
} pair_t;

static void take_output(const side_t *side)
{
    if (side->output) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(open(side->output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), STDOUT_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
}

static void start(side_t *side)
{
    side->status = 0;
    if ((side->pid = fork()) != 0) {
        return;
    }
    if (side->output) {
        setenv(ENV_SIDE, "server", 1);
    }
    take_output(side);
    execvp(side->argv[0], side->argv);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", side->argv[0], strerror(errno));
    _exit(127);
}

/* False if the process has left no will. */
static bool start_heir(const side_t *side, int32_t rank)
{
    enum { FIRST_ARGUMENT = 3 };
    g_autofree char *path = g_strdup_printf(WILL_FORMAT, getenv(ENV_HOST_DIR), rank);
    size_t size = 0;
    g_autofree char *will = file_read(path, MOST_BYTES, &size);
    OWNED_STRINGS strings_t words = {0}, argv = {0};

    for (size_t at = 0; will && at < size; at += strlen(will + at) + 1) {
        strings_add(&words, will + at);
    }

    size_t count = will ? g_ascii_strtoull(will, NULL, 10) : 0;
    if (!count || !words.items || FIRST_ARGUMENT + count > words.count) {
        return false;
    }
    strings_add_all(&argv, &(strings_t){words.items + FIRST_ARGUMENT, count});
    if (fork() == 0) {
        take_output(side);
        if (chdir(words.items[1]) == 0) {
            execve(words.items[2], argv.items, words.items + FIRST_ARGUMENT + count);
        }
        _exit(127);
    }
    return true;
}

/* Of that one process, or else of its whole side. */
static void give_numbers_up(const outage_entry_t *killed, bool of_side)
{
    g_autofree char *path = g_build_filename(getenv(ENV_RUN_DIR), ROSTER_FILE, NULL);
    int file = open(path, O_RDWR | O_CLOEXEC);
    roster_range_t range;

    flock(file, LOCK_EX);
    for (off_t at = 0; pread(file, &range, sizeof(range), at) == sizeof(range);
         at += (off_t)sizeof(range)) {
        if (of_side ? range.serves == killed->serves
                    : range.first == killed->rank && range.size == 1) {
            (void)!pwrite(file, &(roster_range_t){0}, sizeof(range), at);
        }
    }
    close(file);
}

/* A command that has ended with its process is started again as a whole. One that goes on, as a
 * script with several processes does, gets only that process back. */
static bool restart(pair_t *pair, const outage_entry_t *killed)
{
    side_t *side = killed->serves ? &pair->server : &pair->client;
    bool is_whole = !side->pid;

    give_numbers_up(killed, is_whole);
    if (is_whole) {
        start(side);
        return true;
    }
    return start_heir(side, killed->rank) && (pair->has_restarted_process = true);
}

static void reap(pair_t *pair)
{
    int status;

    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        side_t *side = child == pair->client.pid   ? &pair->client
                       : child == pair->server.pid ? &pair->server
                                                   : NULL;

        if (side) {
            side->pid = 0;
            side->status = status;
        }
    }
}

static bool is_down(const pair_t *pair, bool serves)
{
    bool is = false;

    EACH (killed, pair->killed) {
        is = is || killed->serves == serves;
    }
    return is;
}

/* A process logs its death before it dies, so the log is read after the children. */
static void look(pair_t *pair)
{
    outage_entry_t entry;
    size_t kept = 0;

    clock_sleep(MILLISECOND);
    reap(pair);
    while (pair->down_time && read(pair->log, &entry, sizeof(entry)) == sizeof(entry)) {
        if (entry.step == OUTAGE_KILLED) {
            *PUSH(pair->killed) = entry;
        }
    }
    EACH (killed, pair->killed) {
        if (clock_now() < killed->time + pair->down_time || !restart(pair, killed)) {
            pair->killed.items[kept++] = *killed;
        }
    }
    pair->killed.count = kept;
}

static int server_status(const pair_t *pair)
{
    return is_down(pair, true) ? 0 : pair->server.status;
}

/* A server that has exited with 0 may have left a daemon. */
static bool await_server(pair_t *pair, const char *ready)
{
    uint64_t deadline = clock_after(READY_PATIENCE);

    for (start(&pair->server); !is_ready(ready, pair->server.output); look(pair)) {
        if (server_status(pair) || clock_now() > deadline) {
            g_autofree char *last = file_tail(pair->server.output, 6);

            fprintf(stderr, "%s\nthe server %s: it never %s%s (see --ready)\n", last,
                    server_status(pair) ? "has ended" : "took a minute",
                    *ready ? "showed " : "listened", ready);
            return false;
        }
    }
    return true;
}

static int supervise(pair_t *pair, const char *ready)
{
    if (pair->server.argv && !await_server(pair, ready)) {
        return server_status(pair) ? process_exit_code(server_status(pair)) : 1;
    }
    start(&pair->client);
    while (pair->client.pid > 0 || is_down(pair, false)) {
        look(pair);
    }

    /* A script may pass on the status of its child that was killed. */
    int code = pair->client.pid < 0 ? 1 : process_exit_code(pair->client.status);
    if (code && !(pair->has_restarted_process && code == process_exit_code(SIGKILL))) {
        return code;
    }
    for (uint64_t deadline = clock_after(EXIT_PATIENCE);
         pair->server.pid > 0 && clock_now() < deadline;) {
        look(pair);
    }
    return process_exit_code(server_status(pair));
}

int pair_start(const char *server, const char *ready, uint64_t down_time, char *const *client)
{
    g_autofree char *output = g_build_filename(getenv(ENV_RUN_DIR), "output", SERVER_OUTPUT, NULL);
    g_autofree char *log = g_build_filename(getenv(ENV_RUN_DIR), OUTAGES_FILE, NULL);
    char *shell[] = {"/bin/sh", "-c", (char *)server, NULL};
    pair_t pair = {.client = {.argv = client},
                   .server = {.argv = *server ? shell : NULL, .output = output},
                   .down_time = down_time,
                   .log = open(log, O_RDONLY | O_CREAT | O_CLOEXEC, 0666)};
    int code = supervise(&pair, ready);

    close(pair.log);
    g_free(pair.killed.items);
    return code;
}
