/* The faults. Each is one entry in one family's file; the list, help, manual and sweeps all read it
 * from here. */
#ifndef CHAOS_FAULTS_CATALOGUE_H
#define CHAOS_FAULTS_CATALOGUE_H

#include "faults/points.h"

#include <stddef.h>

/* In order of how much of a bad end each one excuses. */
typedef enum {
    CLASS_NONE = -1,
    CLASS_LEGAL,
    CLASS_FAILURE,
    CLASS_VIOLATION,
    CLASS_COUNT
} fault_class_t;

typedef enum {
    TRANSPORT_SHM,
    TRANSPORT_TCP,
    TRANSPORT_VERBS,
    TRANSPORT_TCP2,
    TRANSPORT_COUNT
} transport_t;

/* The devices of --transport tcp2. */
#define FIRST_OWN_DEVICE  "lane0"
#define SECOND_OWN_DEVICE "lane1"

typedef struct {
    const char *name;
    fault_class_t class;
    action_t action;
    const char *help;
    const char *real;       /* for a legal fault: what makes a real system do it */
    const char *assumption; /* what a program that fails under it has taken for granted */
    const char *remedy;     /* how such a program is usually fixed */
    const char *settings; /* NAME=VALUE of UCP's configuration, where the fault is such a choice */
    unsigned oldest_ucx, newest_ucx; /* the minor releases that offer that choice in full; 0: any */
    const char *points;              /* globs: where it can act */
    const char *parameters;          /* the keys that it takes beside the triggers */
    const char *defaults;            /* key=value words for keys that a SPEC omits */
    const char *job;                 /* the built-in job that shows it */
    const char *typical;             /* triggers for that job, if the SPEC has none */
    transport_t transport;           /* where that job shows it */
    const char *if_unreached;        /* advice for when it never fires */
    bool passes;                     /* a failure that can end, so that a job may recover from it */
    bool by_hand;                    /* sweeps leave it out: it is a special case of another
                                        fault, or needs a value that only the user knows */
} fault_t;

typedef struct {
    const char *title;
    const fault_t *faults;
    size_t count;
} fault_family_t;

#define FAULT_FAMILY(id, title, faults)                                                            \
    const fault_family_t id##_family = {title, faults, sizeof(faults) / sizeof((faults)[0])}

size_t fault_count(void);
const fault_t *fault_at(size_t index);
const char *fault_family_title(size_t index);

/* Returns fault_count() for an unknown name. */
size_t fault_find(const char *name);

/* Is this libfiu point one of those in its POSIX preload? */
bool fiu_name_is_system(const char *name);

extern const char *const class_names[CLASS_COUNT + 1]; /* both end with NULL */
extern const char *const transport_names[TRANSPORT_COUNT + 1];

#endif
