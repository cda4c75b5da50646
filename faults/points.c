#include "faults/points.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

_Static_assert((int)POINT_COUNT <= (int)POINT_MAX, "point_set_t is too small");

/* clang-format off */
const point_info_t point_table[POINT_COUNT] = {
#define X(id, names, prefix, title) \
    [POINT_FIRST_SEND + MESSAGE_##id] = {prefix "/send", POINT_LINK, names, title " is sent"}, \
    [POINT_FIRST_RECV + MESSAGE_##id] = {prefix "/recv", POINT_SIZE, names, title " is about to be handled"},
    FOREACH_MESSAGE(X)
#undef X
#define X(id, name) \
    [POINT_FIRST_ENTER + API_##id] = {"ucp/api/" name "/enter", POINT_PEER | POINT_SIZE, "", "before ucp_" name " takes the worker's lock"}, \
    [POINT_FIRST_LEAVE + API_##id] = {"ucp/api/" name "/leave", POINT_PEER | POINT_SIZE, "", "after ucp_" name " has released the lock"},
    FOREACH_API(X)
#undef X
#define X(id, name, flags, messages, help) [POINT_##id] = {name, flags, messages, help},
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

point_t point_find(const char *name)
{
    point_t point = 0;
    while (point < POINT_COUNT && strcmp(point_table[point].name, name) != 0) {
        point++;
    }
    return point;
}

point_set_t point_set_matching(const char *globs)
{
    point_set_t set = {{0}};
    for (globs += strspn(globs, " ,"); *globs; globs += strspn(globs, " ,")) {
        char glob[128];
        size_t length = strcspn(globs, " ,");
        snprintf(glob, sizeof(glob), "%.*s", (int)length, globs);
        for (point_t point = 0; point < POINT_COUNT; point++) {
            if (fnmatch(glob, point_table[point].name, 0) == 0) {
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
