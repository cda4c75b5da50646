#include "faults/points.h"

#include <assert.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

_Static_assert(POINT_FIRST_ADDED + MAX_ADDED_POINTS < POINT_NONE, "point_set_t is too small");

/* clang-format off */
static const point_info_t built_in[POINT_FIRST_ADDED] = {
#define X(id, names, prefix, title) \
    [POINT_FIRST_SEND + MESSAGE_##id] = {prefix "/send", POINT_LINK, ACTIONS_ON_MESSAGE, names, title " is sent"}, \
    [POINT_FIRST_RECV + MESSAGE_##id] = {prefix "/recv", POINT_SIZE, ACTIONS_ANYWHERE | CAN(REENTER), names, title " is about to be handled"},
    FOREACH_MESSAGE(X)
#undef X
#define X(id, name) \
    [POINT_FIRST_ENTER + API_##id] = {"ucp/api/" name "/enter", POINT_PEER | POINT_SIZE, ACTIONS_ANYWHERE, "", "before ucp_" name " takes the worker's lock"}, \
    [POINT_FIRST_LEAVE + API_##id] = {"ucp/api/" name "/leave", POINT_PEER | POINT_SIZE, ACTIONS_ANYWHERE, "", "after ucp_" name " has released the lock"},
    FOREACH_API(X)
#undef X
#define X(id, ...) [POINT_##id] = {__VA_ARGS__},
    FOREACH_PLACE(X)
#undef X
};

static const char *const message_titles[MESSAGE_COUNT] = {
#define X(id, names, prefix, title) title,
    FOREACH_MESSAGE(X)
#undef X
};
/* clang-format on */

const char *message_title(message_t message)
{
    return message_titles[message < MESSAGE_COUNT ? message : MESSAGE_OTHER];
}

/* An entry is filled in before the count covers it, and never changes. */
static point_info_t added[MAX_ADDED_POINTS];
static added_points_t added_names;
static atomic_uint added_count;

point_t point_count(void)
{
    return (point_t)(POINT_FIRST_ADDED + added_count);
}

const point_info_t *point_info(point_t point)
{
    assert(point < point_count());
    return point < POINT_FIRST_ADDED ? &built_in[point] : &added[point - POINT_FIRST_ADDED];
}

point_t point_find(const char *name)
{
    for (point_t point = 0; point < point_count(); point++) {
        if (strcmp(point_info(point)->name, name) == 0) {
            return point;
        }
    }
    return POINT_NONE;
}

static bool is_user_name(const char *name)
{
    size_t length = strlen(name), prefix = strlen(USER_POINT_PREFIX);

    if (strncmp(name, PLACE_PREFIX, strlen(PLACE_PREFIX)) == 0) {
        return length > strlen(PLACE_PREFIX) && length < POINT_NAME_SIZE && name[length - 1] != '*';
    }
    return strncmp(name, USER_POINT_PREFIX, prefix) == 0 && length > prefix &&
           length < POINT_NAME_SIZE &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_./") == length;
}

point_t point_register(const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);

    point_t point = point_find(name);
    if (point == POINT_NONE && is_user_name(name) && added_count < MAX_ADDED_POINTS) {
        point = point_count();
        snprintf(added_names[added_count], POINT_NAME_SIZE, "%s", name);
        added[added_count] =
            *name == *PLACE_PREFIX
                ? (point_info_t){added_names[added_count], 0, ACTIONS_ANYWHERE | CAN(SKIP), "",
                                 "a place in the code"}
                : (point_info_t){added_names[added_count], 0, ACTIONS_ON_CALL, "",
                                 "a point of the program's own"};
        added_count++;
    }
    pthread_mutex_unlock(&lock);
    return point;
}

const char *point_place(point_t point)
{
    const char *name =
        point >= POINT_FIRST_ADDED && point < point_count() ? point_info(point)->name : "";

    return *name == *PLACE_PREFIX ? name + strlen(PLACE_PREFIX) : NULL;
}

void point_list_added(added_points_t names)
{
    memcpy(names, added_names, added_count * sizeof(*added_names));
}

point_t point_import(point_t point, const added_points_t names)
{
    char name[POINT_NAME_SIZE];

    if (point < POINT_FIRST_ADDED || point >= POINT_FIRST_ADDED + MAX_ADDED_POINTS) {
        return point < POINT_FIRST_ADDED ? point : POINT_NONE;
    }
    snprintf(name, sizeof(name), "%.*s", POINT_NAME_SIZE - 1, names[point - POINT_FIRST_ADDED]);
    return point_register(name);
}

point_set_t point_set_import(const point_set_t *set, const added_points_t names)
{
    point_set_t ours = {{0}};

    for (point_t point = 0; point < POINT_NONE; point++) {
        point_t own = point_set_has(set, point) ? point_import(point, names) : POINT_NONE;

        if (own != POINT_NONE) {
            point_set_add(&ours, own);
        }
    }
    return ours;
}

point_set_t point_set_matching(const char *globs)
{
    point_set_t set = {{0}};
    for (globs += strspn(globs, " ,"); *globs; globs += strspn(globs, " ,")) {
        char glob[128];
        size_t length = strcspn(globs, " ,");
        snprintf(glob, sizeof(glob), "%.*s", (int)length, globs);
        point_register(glob);

        /* A sweep compiles thousands of SPECs, and most names differ before the first wildcard. */
        size_t plain = strcspn(glob, "*?[\\");
        for (point_t point = 0; point < point_count(); point++) {
            const char *name = point_info(point)->name;

            if (strncmp(glob, name, plain) == 0 && fnmatch(glob, name, 0) == 0) {
                point_set_add(&set, point);
            }
        }
        globs += length;
    }
    return set;
}

bool word_listed(const char *words, const char *word)
{
    size_t wanted = strlen(word);
    while (words && *words) {
        size_t length = strcspn(words, " ");
        if (length == wanted && memcmp(words, word, length) == 0) {
            return true;
        }
        words += length + (words[length] == ' ');
    }
    return false;
}
