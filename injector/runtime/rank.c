#include "injector/runtime/rank.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static record_t unwatched_record;
static board_t unwatched_board;
static atomic_bool attached;

record_t *record = &unwatched_record;
board_t *board = &unwatched_board;
int32_t rank_self = -1, rank_first, rank_count;
char rank_comms_path[PATH_MAX];

void rank_watch(record_t *own, board_t *shared)
{
    record = own;
    board = shared;
    rank_count = own->head.world_size + MAX_JOINERS < MAX_RANKS ? own->head.world_size + MAX_JOINERS
                                                                : MAX_RANKS;
    rank_first = own->head.first_rank;
    attached = true;
}

void rank_unwatch(void)
{
    attached = false;
    record = &unwatched_record;
    board = &unwatched_board;
    rank_self = -1;
    rank_count = 0;
}

static void (*_Atomic attacher)(void);

void rank_attach_by(void (*attach)(void))
{
    attacher = attach;
}

bool rank_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (attacher) {
        pthread_once(&once, attacher);
    }
    return attached;
}

bool rank_is_attached(void)
{
    return attached;
}

bool rank_watcher_lives(void)
{
    pid_t watcher = board->watcher_pid;

    return watcher > 0 && kill(watcher, 0) == 0;
}

static pthread_mutex_t temp_files_lock = PTHREAD_MUTEX_INITIALIZER;

/* NULL if no slot holds this path. A free slot holds the empty one. */
static char *temp_file_slot(const char *path)
{
    for (int i = 0; i < MAX_TEMP_FILES; i++) {
        if (strncmp(record->temp_files[i], path, TEMP_PATH_SIZE) == 0) {
            return record->temp_files[i];
        }
    }
    return NULL;
}

void rank_note_temp_file(const char *directory, const char *name)
{
    static unsigned int evictions;
    char path[TEMP_PATH_SIZE];

    snprintf(path, sizeof(path), "%s/%s", directory, name);
    pthread_mutex_lock(&temp_files_lock);
    if (!temp_file_slot(path)) {
        char *slot = temp_file_slot("");

        memcpy(slot ? slot : record->temp_files[evictions++ % MAX_TEMP_FILES], path, sizeof(path));
    }
    pthread_mutex_unlock(&temp_files_lock);
}

void rank_forget_temp_file(const char *directory, const char *name)
{
    char path[TEMP_PATH_SIZE];

    snprintf(path, sizeof(path), "%s/%s", directory, name);

    char *slot = temp_file_slot(path);
    if (slot) {
        *slot = '\0';
    }
}
