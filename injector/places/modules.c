#include "injector/places/modules.h"

#include "injector/places/heap.h"
#include "injector/places/trap.h"
#include "injector/runtime/pointer_map.h"
#include "protocol/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Above those that programs expect to get. */
enum { SPARE_DESCRIPTOR = 210 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int note_loaded(struct dl_phdr_info *information, size_t size, void *list)
{
    char *path =
        realpath(*information->dlpi_name ? information->dlpi_name : "/proc/self/exe", NULL);

    (void)size;
    if (path && !strstr(path, "/libchaos.so")) {
        loaded_t *module = allocate(sizeof(*module));

        *module = (loaded_t){information->dlpi_addr, path, *(loaded_t **)list};
        *(loaded_t **)list = module;
    } else {
        free(path);
    }
    return 0;
}

void modules_visit_new(loaded_t **seen, void (*visit)(const loaded_t *module))
{
    loaded_t *present = NULL, *before = *seen;
    bool was_muted = trap_mute(true);

    dl_iterate_phdr(note_loaded, &present);
    *seen = NULL;
    while (present) {
        loaded_t *module = present, **known = &before;

        present = module->next;
        while (*known &&
               ((*known)->bias != module->bias || strcmp((*known)->path, module->path) != 0)) {
            known = &(*known)->next;
        }
        /* Traps point at an entry, so a known one is kept, and one that was unloaded is not freed.
         */
        if (*known) {
            free(module->path);
            free(module);
            module = *known;
            *known = module->next;
        } else {
            visit(module);
        }
        module->next = *seen;
        *seen = module;
    }
    trap_mute(was_muted);
}

static int start_server(void)
{
    char *command = getenv(ENV_COMMAND);
    char *argv[] = {command, "serve-places", getenv(ENV_RUN_DIR), NULL};
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t child;

    if (!command || !getenv(ENV_RUN_DIR) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return -1;
    }
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDOUT_FILENO);
    if (posix_spawn(&child, command, &actions, NULL, argv, (char *[]){NULL}) == 0) {
        waitpid(child, NULL, 0);
    }
    posix_spawn_file_actions_destroy(&actions);

    int server = fcntl(ends[0], F_DUPFD_CLOEXEC, SPARE_DESCRIPTOR);
    close(ends[0]);
    close(ends[1]);
    return server;
}

static bool receive(int server, void *data, size_t size)
{
    for (ssize_t count; size > 0; data = (char *)data + count, size -= (size_t)count) {
        if ((count = TEMP_FAILURE_RETRY(read(server, data, size))) <= 0) {
            return false;
        }
    }
    return true;
}

code_site_t *modules_ask(const loaded_t *module, question_kind_t kind, const char *text,
                         uint64_t offset, size_t *count)
{
    static int server;
    static pid_t owner; /* a forked child must not use its parent's */
    question_t question = {.kind = kind, .offset = offset};
    code_site_t *sites = NULL;
    uint32_t length = 0;

    strncpy(question.module, module->path, sizeof(question.module) - 1);
    strncpy(question.text, text, sizeof(question.text) - 1);
    if (owner && owner != getpid()) {
        *count = 0;
        return NULL;
    }
    pthread_mutex_lock(&lock);
    server = owner ? server : start_server();
    owner = getpid();
    if (TEMP_FAILURE_RETRY(send(server, &question, sizeof(question), MSG_NOSIGNAL)) ==
            sizeof(question) &&
        receive(server, &length, sizeof(length)) && length) {
        sites = heap_take(length * sizeof(*sites));
        length = receive(server, sites, length * sizeof(*sites)) ? length : 0;
    }
    pthread_mutex_unlock(&lock);
    *count = length;
    return sites;
}
