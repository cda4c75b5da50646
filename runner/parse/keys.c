/* The keys of a SPEC, and which of them each fault takes. */
#include "runner/parse/spec.h"
#include <string.h>
#include <strings.h>

const char *const spec_key_names[KEY_COUNT] = {
    "point",     "at",     "site", "spare",  "rank",   "peer",       "thread",       "msg",
    "size",      "since",  "path", "life",   "nth",    "every",      "after",        "prob",
    "times",     "pool",   "name", "for",    "until",  "until_rank", "until_thread", "until_hit",
    "errno",     "bytes",  "by",   "offset", "value",  "inside",     "part",         "from",
    "direction", "device", "jump", "hosts",  "layout", "limit",      "with"};

const char *const layout_names[LAYOUT_COUNT] = {"blocks", "cyclic", "uneven"};

bool spec_takes(size_t fault, spec_key_t key)
{
    return key <= KEY_TIMES || word_listed(fault_at(fault)->parameters, spec_key_names[key]);
}

bool spec_key_fits(size_t fault, spec_key_t key)
{
    point_t point = point_find(fault_at(fault)->points);

    /* Collectives can be counted alike on all their members. */
    return point == POINT_NONE || !(point_info(point)->flags & POINT_JOINT) || key == KEY_POINT ||
           key > KEY_TIMES || (point == POINT_MPI_SYNC && key >= KEY_NTH) ||
           (fault_at(fault)->action != ACTION_CONFIGURE && (key == KEY_SITE || key == KEY_SPARE));
}

bool spec_names_place(spec_key_t key, const char *value)
{
    bool is_point = (strpbrk(value, "/*?[") && !strchr(value, ':')) ||
                    strcasecmp(value, "fiu") == 0 || strcasecmp(value, "quiet") == 0;

    return key == KEY_AT || ((key == KEY_UNTIL || key == KEY_SINCE) && !is_point);
}
