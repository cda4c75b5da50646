#include "runner/launch/pair.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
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

/* `output` is NULL for the client. */
static pid_t start(char *const *argv, const char *output)
{
    pid_t child = fork();

    if (child != 0) {
        return child;
    }
    if (output) {
        setenv(ENV_SIDE, "server", 1);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(open(output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), STDOUT_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
    execvp(argv[0], argv);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

int pair_start(const char *server, const char *ready, char *const *client)
{
    g_autofree char *output = g_build_filename(getenv(ENV_RUN_DIR), "output", SERVER_OUTPUT, NULL);
    pid_t serving = start((char *[]){"/bin/sh", "-c", (char *)server, NULL}, output);
    uint64_t deadline = clock_after(READY_PATIENCE);
    int server_status = 0, status = 0;

    /* One that has exited with 0 may have left a daemon. */
    while (!is_ready(ready, output)) {
        serving = serving > 0 && waitpid(serving, &server_status, WNOHANG) == 0 ? serving : 0;
        if (server_status || clock_now() > deadline) {
            g_autofree char *last = file_tail(output, 6);

            fprintf(stderr, "%s\nthe server %s: it never %s%s (see --ready)\n", last,
                    server_status ? "has ended" : "took a minute", *ready ? "showed " : "listened",
                    ready);
            return server_status ? process_exit_code(server_status) : 1;
        }
        clock_sleep(MILLISECOND);
    }
    if (waitpid(start(client, NULL), &status, 0) < 0 || status) {
        return status ? process_exit_code(status) : 1;
    }
    deadline = clock_after(EXIT_PATIENCE);
    while (serving > 0 && waitpid(serving, &server_status, WNOHANG) == 0 &&
           clock_now() < deadline) {
        clock_sleep(MILLISECOND);
    }
    return process_exit_code(server_status);
}
