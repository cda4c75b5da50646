#include "runner/sweep/openings.h"

#include <string.h>

/* A row is left out unless the job reaches one of its SPECs that has no "+" before it. OTHERS
 * stands for every rank but 0. */
static const char *const rows[] = {
    "late_data late_put +pause:point=mpi/rma/sync:rank=0:for=2ms:times=10",
    "audit_mpi +pause:point=mpi/rma/sync:for=10ms:times=20",
    "unbuffered_send sync_collective +audit_mpi",
    "pause:point=mpi/collective/enter,mpi/send,mpi/receive:rank=0:for=40ms:times=6 +audit_mpi",
    "steer_wildcard:until=quiet:for=3s:times=12",
    ("late_completion:rank=0:for=15ms:times=16 late_probe:rank=OTHERS:for=5ms:times=16 "
     "delay_link:prob=0.3:for=2ms:times=24"),
    "leave_late:rank=OTHERS:for=25ms:times=8",
    "leave_late:rank=0:until=quiet:for=3s:times=8",
    "late_completion:rank=OTHERS:prob=0.5:for=15ms:times=16 late_probe:rank=0:for=5ms:times=16",
    ("pause:point=mpi/send,mpi/rma/update:rank=1:until=quiet:for=3s:times=6 never_rendezvous "
     "+pending_busy"),
    "always_rendezvous rendezvous_by_put old_protocols",
    "always_zero_copy rendezvous_by_messages new_protocols",
};

static bool has_bare(const space_t *space, size_t fault)
{
    spec_words_t bare = {.fault = fault};

    for (size_t i = 0; i < space->fault_count; i++) {
        if (space->faults[i].fault == fault &&
            memcmp(space->faults[i].values, bare.values, sizeof(bare.values)) == 0) {
            return true;
        }
    }
    return false;
}

/* Returns whether the row is worth a trial. */
static bool fill(const space_t *space, const cell_t *cell, const char *row, schedule_t *schedule)
{
    g_autofree char *others = schedule_ranks(&cell->schedule) > 2
                                  ? g_strdup_printf("1-%d", schedule_ranks(&cell->schedule) - 1)
                                  : g_strdup("1");
    g_autoptr(GString) text = g_string_new(row);
    bool is_worth = false;

    g_string_replace(text, "OTHERS", others, 0);

    g_auto(GStrv) specs = g_strsplit(text->str, " ", -1);
    for (char **spec = specs; *spec; spec++) {
        spec_words_t words;

        spec_parse(*spec + (**spec == '+'), &words, CANNOT_FAIL);
        spec_complete(&words, false);

        point_set_t reached = cell_reaches(cell, &words);
        if (has_bare(space, words.fault) && !point_set_is_empty(&reached)) {
            schedule_add_if_room(schedule, &words);
            is_worth = is_worth || **spec != '+';
        }
    }
    return is_worth;
}

schedule_t *openings_find(const space_t *space, const cell_t *cell, size_t *count)
{
    schedule_t *openings = NULL;

    *count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(rows) && !cell->schedule.inside; i++) {
        schedule_t schedule;

        schedule_init(&schedule);
        if (fill(space, cell, rows[i], &schedule)) {
            *APPEND(openings, *count) = schedule;
        } else {
            schedule_clear(&schedule);
        }
    }
    return openings;
}
