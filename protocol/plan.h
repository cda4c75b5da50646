/* A schedule as the ranks get it: parsed and checked by the runner. It lives
 * only as long as a run, between a runner and a runtime of one build. */
#ifndef CHAOS_PROTOCOL_PLAN_H
#define CHAOS_PROTOCOL_PLAN_H

#include "faults/catalogue.h"

#define ENV_RUN_DIR    "CHAOS_RUN_DIR"           /* the run's directory, shared by hosts */
#define ENV_HOST_DIR   "CHAOS_HOST_DIR"          /* the same path on each host's own RAM */
#define ENV_COMMAND    "CHAOS_COMMAND"           /* to start a watcher on another host */
#define ENV_REDIRECTED "CHAOS_OUTPUT_REDIRECTED" /* a rank tells its children */
#define ENV_SIDE       "CHAOS_SIDE"  /* where no launcher numbers the processes: server or client */
#define ENV_SUITE      "CHAOS_SUITE" /* the host directory of a suite whose jobs are taken up */
#define ENV_TRIAL      "CHAOS_TRIAL" /* the directory of the whole run, also in a job of a suite */
#define ENV_SKEW                                                                                   \
    "CHAOS_SKEW_CLOCK" /* the program's clock jumps, which shows what its output takes from it */
#define ENV_JOB_FILES                                                                              \
    "CHAOS_JOB_FILES" /* a folder for the files of a built-in job, which lasts over its lives */
#define JOB_FILES     "files"           /* that folder, in the run's */
#define ENV_JOB       "CHAOS_JOB"       /* the program of a built-in job */
#define ENV_REAL_HOST "CHAOS_REAL_HOST" /* under split_hosts: the name of the one real host */
#define PRIVATE_DIR_FORMAT                                                                         \
    "%s/private-%s" /* in the host directory: a pretended host's own file system */
#define MODULES_FILE "output/modules.txt" /* those in which at= places were looked for */
#define DOUBTS_FILE  "output/doubts.txt"  /* a line for each part that went untested */
#define STATIC_FILE  "output/static.txt"  /* programs that cannot load the injector */
#define LEFT_FILE                                                                                  \
    "output/left.txt" /* objects that were never freed: count, sort, call, offset, module          \
                       */
#define NOTES_FILE         "output/notes.txt"     /* lines for the report */
#define UNDECODED_FILE     "output/undecoded.txt" /* functions that could get no traps inside */
#define PLAN_FILE          "plan.bin"
#define ROSTER_FILE        "output/roster.bin"
#define SERVER_OUTPUT      "server.txt" /* in output/ */
#define CLIENT_OUTPUT      "launcher.txt"
#define LISTENS_FILE       "listens" /* in the host directory, once the server does */
#define OUTPUT_FILE_FORMAT "%s/output/rank-%d.txt"
#define FOREVER            UINT64_MAX

enum {
    PLAN_MAGIC = 0x43504c31,
    MAX_SPECS = 256,
    MAX_RANKS = 65536,
    MAX_RANK_RANGES = 32,
    SPEC_NAME_SIZE = 96,
    SITE_LIST_SIZE = 256,
    MAX_LISTED_NUMBERS = 32,
    DEVICE_NAME_SIZE = 16,
    MAX_LIVES = 9,
    MAX_PRETEND_HOSTS = 64,
    SMALLEST_TAG_LIMIT = 32767, /* that the MPI standard allows */
    ANY_RANK = -1,
    ANY_THREAD = -1,
    UNTIL_NEXT_HIT = 0
};

typedef struct {
    uint32_t count; /* 0 stands for every rank */
    struct {
        int32_t first, last;
    } ranges[MAX_RANK_RANGES];
} rank_set_t;

typedef struct {
    uint32_t count;
    uint64_t items[MAX_LISTED_NUMBERS];
} number_list_t;

/* How watch_memory sees loads and stores, the best first. */
typedef enum {
    WATCH_BY_KEYS,
    WATCH_BY_PAGES,
    WATCH_BY_WATCHPOINTS,
    WATCH_MEANS_COUNT
} watch_means_t;

typedef enum { DIRECTION_BOTH, DIRECTION_IN, DIRECTION_OUT, DIRECTION_COUNT } direction_t;

typedef struct {
    uint32_t fault; /* index in the catalogue */
    point_set_t points;
    /* Filters. */
    rank_set_t ranks, peers;
    int32_t thread;
    uint64_t min_size, max_size;
    point_set_t since_points;  /* hits count once the rank has been at one */
    char name[SPEC_NAME_SIZE]; /* glob for a pool, or a libfiu point */
    /* Names of call sites, parted by commas: the only ones where it acts, and those where not. */
    char sites[SITE_LIST_SIZE], spared[SITE_LIST_SIZE];
    char path[SITE_LIST_SIZE]; /* glob for a file */
    uint32_t life;             /* counted from 1: each restart begins another */

    /* Triggers; 0 means not set. */
    number_list_t nth;
    uint64_t every, after, times;
    double probability;
    /* Parameters. */
    uint64_t duration; /* nanoseconds, or FOREVER */
    int64_t amount;    /* bytes=, by= or offset=; -1 if not set */
    int32_t error_number;
    number_list_t senders; /* that its wildcards match, one for each hit */
    point_set_t until_points;
    int32_t until_rank, until_thread;
    uint64_t until_hit;
    uint32_t part, parts;        /* of the places that preempt finds, it takes this share */
    char inside[SPEC_NAME_SIZE]; /* globs for their functions or modules */
    direction_t direction;
    char device[DEVICE_NAME_SIZE];
    uint64_t jump;    /* of a clock, in nanoseconds */
    bool until_quiet; /* it ends once no other rank can move */
    bool only_by_fiu; /* not asked for: it waits to be armed through libfiu */
} spec_t;

typedef struct {
    uint32_t magic;
    uint32_t spec_count;
    uint64_t seed;
    int32_t reserved_ranks; /* the numbers of the first job, or of the server; 0 if not known */
    bool fiu;               /* every fault answers to its libfiu point */
    bool survey;            /* count the hits of every point */
    bool looping;           /* the job stays alive for further plans */
    bool may_ease;          /* idle ranks sleep where they outnumber the cores */
    bool must_recover;
    bool tests_stack;            /* the job is a built-in one */
    uint32_t life;               /* of the job as it is launched */
    bool has_input;              /* the launcher has standard input to pass on */
    added_points_t added_points; /* the runner's, whose numbers the SPECs use */
    spec_t specs[MAX_SPECS];
} plan_t;

static inline size_t plan_size(const plan_t *plan)
{
    return offsetof(plan_t, specs) + plan->spec_count * sizeof(spec_t);
}

static inline bool rank_set_has(const rank_set_t *set, int32_t rank)
{
    for (uint32_t i = 0; i < set->count; i++) {
        if (rank >= set->ranges[i].first && rank <= set->ranges[i].last) {
            return true;
        }
    }
    return set->count == 0;
}

static inline bool number_list_has(const number_list_t *list, uint64_t number)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->items[i] == number) {
            return true;
        }
    }
    return false;
}

#endif
