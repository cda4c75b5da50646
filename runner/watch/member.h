/* One rank as its host's watcher holds it: its mapped record, and its process. */
#ifndef CHAOS_WATCH_MEMBER_H
#define CHAOS_WATCH_MEMBER_H

#include "runner/watch/activity.h"
#include "runner/watch/snapshot.h"
#include "runner/watch/stacks.h"

typedef struct {
    const record_t *record;
    char *comms_path;
    uint64_t started;
    activity_t activity;
} member_t;

/* `pulse` brings the process id and gets the world's size. Both come from the
 * file's name and length, since its bytes may have been scribbled on. */
bool member_open(const char *path, member_t *member, pulse_t *pulse);
void member_close(member_t *member, const pulse_t *pulse);

/* A script may start several programs as one rank. The latest one counts,
 * unless an earlier one has ended badly. */
bool member_gives_way(const member_t *member, const char *other_path);

/* Brings the pulse up to date from the record. */
void member_read(const member_t *member, pulse_t *pulse, uint64_t now);

/* Sets the pulse's state from /proc. */
void member_look(member_t *member, pulse_t *pulse, uint32_t attention, uint64_t now);

bool member_lives(const member_t *member, const pulse_t *pulse);

/* Adds the rank to `list`. */
void member_snapshot(const member_t *member, const pulse_t *pulse, uint32_t spec_count,
                     bool with_history, snapshots_t *list);
/* As host_examine() describes. */
void member_take_stacks(const member_t *member, const pulse_t *pulse, depth_t depth,
                        evidence_t *evidence);

#endif
