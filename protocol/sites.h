/* What a rank notes of its call sites in a survey: one file in the run's directory, which it maps.
 * It lives only as long as a run, between a runner and a runtime of one build.
 *
 * The file is a sites_head_t and then notes, each of which starts with a note_t. Only the rank
 * writes. A note's kind is written last, and a kind of 0 ends the file. */
#ifndef CHAOS_PROTOCOL_SITES_H
#define CHAOS_PROTOCOL_SITES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define SITES_PREFIX "sites-" /* and the rank, a dot and the process id */

enum {
    MAX_SITES_BYTES = 64 << 20,
    SITE_ID_SIZE = 120,
    MAX_SITE_POINTS = 10,
    MAX_SUCCESSORS = 6,
    MAX_CALLERS = 32, /* frames above a site */
    MAX_CHAINS = 256, /* different chains of callers of one site */
    MAX_STEERED_MATCHES = 1024,
    MAX_PLAIN_MATCHES = 256,
    MAX_OTHER_SENDERS = 8
};

typedef struct {
    uint64_t
        order; /* a hash of the calls that have returned, in their order, with their outcomes */
    uint64_t is_cut; /* there was no room for some note */
} sites_head_t;

typedef enum { NOTE_END, NOTE_MODULE, NOTE_SITE, NOTE_CALLERS, NOTE_MATCH, NOTE_PATH } note_kind_t;

typedef struct {
    uint32_t kind, size; /* the size is a multiple of 8, and includes this */
} note_t;

/* A line of a Python program. */
typedef struct {
    char path[208], function[48];
    int32_t line, first_line; /* the second is that of the function; both are 0 if there is none */
} script_line_t;

/* A program or library. It comes before the first note with an address in it. */
typedef struct {
    note_t note;
    uint64_t bias, start, end;
    uint64_t is_program;
    char path[];
} module_note_t;

/* Why watch_memory did not see every load and store in the memory of a site. */
typedef enum {
    LIMIT_TIME,
    LIMIT_TRAPS,
    LIMIT_ROOM,
    LIMIT_SIZE,
    LIMIT_GAPS,
    LIMIT_UNTOUCHABLE,
    LIMIT_MEANS,
    LIMIT_FREED_SENDS,
    LIMIT_COUNT
} watch_limit_t;

static inline const char *watch_limit_text(watch_limit_t limit)
{
    static const char *const texts[LIMIT_COUNT] = {
        [LIMIT_TIME] = "some uses of a busy site were left out, to save time",
        [LIMIT_TRAPS] = "a thread ran out of traps, or another needed the watched pages open",
        [LIMIT_ROOM] = "more than 64 buffers of one site, or 1,024 in all, were pending",
        [LIMIT_SIZE] = "only some pages were watched, as the memory is above 1.5 MiB or read-only",
        [LIMIT_GAPS] = "a type with gaps spans more than 256 MiB",
        [LIMIT_UNTOUCHABLE] = "a buffer is in device memory, or cannot be laid out",
        [LIMIT_MEANS] = "pages could not be protected",
        [LIMIT_FREED_SENDS] = "only the latest 32 sends with freed requests stay watched"};

    return texts[limit];
}

typedef struct {
    uint64_t hits;
    uint16_t point;
    bool has_fired;
} site_point_t;

typedef struct {
    note_t note;
    uint64_t address; /* the return address of its calls */
    char id[SITE_ID_SIZE], call[48];
    uint64_t calls;
    bool is_root;   /* of some collective here */
    bool is_choice; /* a test, a probe or a wait for any, whose answer depends on timing */
    bool is_wildcard;
    bool was_watched;     /* some memory of it, by the best means that the machine has */
    uint8_t watch_limits; /* a bit for each watch_limit_t that was met */
    bool
        is_aside; /* its call is on a file or a clock, or is one of MPI that does not communicate */
    /* What the program does after a call tells its hits apart. Only a run with no fault notes it.
     */
    struct {
        uint64_t site,
            call; /* the hash of the next call's site; the first call here that it followed */
    } successors[MAX_SUCCESSORS];
    uint64_t gaps, longest_gap,
        before_longest_gap;               /* the times until the next call, and a call here */
    site_point_t points[MAX_SITE_POINTS]; /* those in use come first */
    script_line_t script[];               /* one, if the site is a line of Python */
} site_note_t;

/* One way by which a site is reached. Only a run with no fault notes these. */
typedef struct {
    note_t note;
    uint32_t site, depth; /* the offset of its site's note; how many `callers` there are */
    uint64_t first_call;  /* which of the site's calls first came this way, counted from 1 */
    script_line_t script;
    uint64_t callers[];
} callers_note_t;

/* A wildcard of a run that steers some. Only one that was steered has others. Ranks are those of
 * its communicator. */
typedef struct {
    note_t note;
    uint32_t site, other_count;
    uint64_t hit;                               /* of the wildcards at its site, counted from 1 */
    int32_t matched, others[MAX_OTHER_SENDERS]; /* the others' messages would have matched too */
} match_note_t;

/* A file that a site has used. Only a run with no fault notes these. */
typedef struct {
    note_t note;
    uint32_t site, changes;
    char path[];
} path_note_t;

/* A SPEC must be able to hold an id, so its separators are replaced. */
static inline void site_id_write(char id[SITE_ID_SIZE], const char *path, const char *suffix)
{
    const char *slash = strrchr(path, '/');
    int length = snprintf(id, SITE_ID_SIZE, "%.96s", slash ? slash + 1 : path);

    for (int i = 0; i < length; i++) {
        id[i] = (char)((unsigned char)id[i] <= ' ' || strchr(":,=#\"*?", id[i]) ? '_' : id[i]);
    }
    snprintf(id + length, SITE_ID_SIZE - (size_t)length, "%s", suffix);
}

/* MODULE+0xOFFSET, which names a site with no need for symbols. */
static inline void site_id_of_code(char id[SITE_ID_SIZE], const char *module, uint64_t offset)
{
    char suffix[24];

    snprintf(suffix, sizeof(suffix), "+0x%llx", (unsigned long long)offset);
    site_id_write(id, module, suffix);
}

static inline void site_id_of_script(char id[SITE_ID_SIZE], const script_line_t *script)
{
    char suffix[16];

    snprintf(suffix, sizeof(suffix), ":%d", script->line);
    site_id_write(id, script->path, suffix);
}

/* mpi4py makes all calls of one kind from one place, so there a site is the line of Python. */
static inline bool module_is_script_binding(const char *path)
{
    const char *slash = strrchr(path, '/');

    return strncmp(slash ? slash + 1 : path, "MPI.", strlen("MPI.")) == 0;
}

_Static_assert(LIMIT_COUNT <= 8, "watch_limits has a bit for each");

#endif
