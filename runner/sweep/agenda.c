#include "runner/sweep/agenda.h"

#include "runner/sweep/disturbances.h"
#include "runner/sweep/matches.h"
#include "runner/sweep/strikes.h"

#include <string.h>

/* A job that fails by itself may spoil a few trials by chance. A timeout counts twice. */
enum { MOST_FAILURES = 4 };

agenda_t agenda_create(const space_t *space)
{
    agenda_t agenda = {.space = space};

    for (size_t cell = 0; space->mode == MODE_RANDOM && cell < space->cell_count; cell++) {
        disturbances_plan(space, cell, &agenda.tasks);
        strikes_plan(space, cell, &agenda.tasks);
    }
    return agenda;
}

void agenda_clear(agenda_t *agenda)
{
    EACH (task, agenda->tasks) {
        schema_clear(&shortfall_schema, &task->shortfall);
    }
    g_free(agenda->tasks.items);
    g_free(agenda->spared.items);
}

static bool is_open(const task_t *task)
{
    return task->state == TASK_WANTED || task->state == TASK_RUNNING;
}

/* A companion alone is worth no launch, except the audit in its own pack. */
static bool leads(const task_t *task)
{
    return !task->is_companion || task->pack == PACK_AUDITS;
}

/* False if its list of spared sites would be too long, or if it may act nowhere. */
static bool apply_spared(const agenda_t *agenda, int np, spec_words_t *words)
{
    g_autofree char *sites = g_strdup(spec_word(words, KEY_SPARE));

    EACH (entry, agenda->spared) {
        const spec_words_t *spared = &entry->words;

        if (spared->fault != words->fault || entry->np != np) {
            continue;
        }
        if (spared->values[KEY_SITE] == words->values[KEY_SITE] &&
            spared->values[KEY_POINT] == words->values[KEY_POINT]) {
            return false;
        }
        if (spec_has(spared, KEY_SITE) && !spec_has(words, KEY_SITE) &&
            !spec_has(spared, KEY_POINT)) {
            text_append(&sites, "%s%s", *sites ? "," : "", spec_word(spared, KEY_SITE));
        }
    }
    if (strlen(sites) <= MAX_VALUE_LENGTH) {
        spec_set(words, KEY_SPARE, "%s", sites);
    }
    return strlen(sites) <= MAX_VALUE_LENGTH;
}

void agenda_spare(const agenda_t *agenda, schedule_t *schedule)
{
    for (size_t i = schedule->spec_count; i-- > 0;) {
        if (!apply_spared(agenda, schedule->np, &schedule->specs[i])) {
            schedule_remove(schedule, i);
        }
    }
}

static bool go_together(const task_t *lead, const task_t *task)
{
    /* In the first pass, the wildcards of all ranks share their launches. */
    bool takes_any_rank =
        (lead->pack == PACK_WILDCARDS || lead->pack == PACK_MATCHES) && task_is_required(lead);

    return task->cell == lead->cell && task->pack == lead->pack &&
           (task->is_companion || (task->stage == lead->stage && task->stretch == lead->stretch &&
                                   (takes_any_rank || task->rank == lead->rank)));
}

typedef LIST_OF(size_t) indices_t;

/* One match that is forced changes those right after it, and needs those right before it. */
static bool fits(const agenda_t *agenda, const indices_t *packed, const task_t *task)
{
    for (size_t i = 0; task->pack == PACK_MATCHES && i < packed->count; i++) {
        const task_t *other = &agenda->tasks.items[packed->items[i]];

        if (task->rank == other->rank &&
            MAX(task->position, other->position) - MIN(task->position, other->position) <=
                MOST_PINS) {
            return false;
        }
    }
    return true;
}

/* The tasks of the next launch, of those for which `is_waiting` is set. */
static indices_t choose(const agenda_t *agenda, const bool *is_waiting)
{
    const task_t *tasks = agenda->tasks.items, *lead = NULL;
    indices_t packed = {0};
    size_t specs = 0;

    for (size_t i = 0; i < agenda->tasks.count; i++) {
        lead = is_waiting[i] && leads(&tasks[i]) && (!lead || tasks[i].pack < lead->pack)
                   ? &tasks[i]
                   : lead;
    }
    for (int companions = 1; lead && companions >= 0; companions--) {
        for (size_t i = 0; i < agenda->tasks.count; i++) {
            if (tasks[i].is_companion == companions &&
                (companions ? tasks[i].state < TASK_SPARED : is_waiting[i]) &&
                go_together(lead, &tasks[i]) && specs + 1 + tasks[i].pin_count <= MAX_SPECS &&
                fits(agenda, &packed, &tasks[i])) {
                *PUSH(packed) = i;
                specs += 1 + tasks[i].pin_count;
            }
        }
    }
    return packed;
}

bool agenda_pack(agenda_t *agenda, stage_t stage, trial_t *trial)
{
    g_autofree bool *is_waiting = g_new0(bool, agenda->tasks.count + 1);

    for (size_t i = 0; i < agenda->tasks.count; i++) {
        is_waiting[i] =
            agenda->tasks.items[i].state == TASK_WANTED && agenda->tasks.items[i].stage == stage;
    }

    indices_t packed = choose(agenda, is_waiting);

    EACH (index, packed) {
        task_t *task = &agenda->tasks.items[*index];

        if (index == packed.items) {
            trial->cell = task->cell;
            trial->schedule = schedule_copy(&agenda->space->cells[task->cell].schedule);
        }
        task->state = task->state == TASK_WANTED ? TASK_RUNNING : task->state;
        for (size_t pin = task->pin_count; pin-- > 0;) {
            schedule_add(&trial->schedule, &task->pins[pin], CANNOT_FAIL);
        }
        schedule_add(&trial->schedule, &task->words, CANNOT_FAIL);
    }
    g_free(packed.items);
    return packed.count > 0;
}

bool agenda_is_in_first_pass(const agenda_t *agenda)
{
    EACH (task, agenda->tasks) {
        if (is_open(task) && task_is_required(task) && leads(task)) {
            return true;
        }
    }
    return false;
}

uint64_t agenda_first_pass(const agenda_t *agenda)
{
    g_autofree bool *is_waiting = g_new0(bool, agenda->tasks.count + 1);

    for (size_t i = 0; i < agenda->tasks.count; i++) {
        is_waiting[i] =
            is_open(&agenda->tasks.items[i]) && task_is_required(&agenda->tasks.items[i]);
    }
    for (uint64_t trials = 0;; trials++) {
        indices_t packed = choose(agenda, is_waiting);

        EACH (index, packed) {
            is_waiting[*index] = false;
        }
        g_free(packed.items);
        if (packed.count == 0) {
            return trials;
        }
    }
}

static void take_spared(agenda_t *agenda, int np, const char *text)
{
    spec_words_t spared;
    problem_t damaged;

    if (spec_parse(text, &spared, &damaged)) {
        *PUSH(agenda->spared) = (spared_t){spared, np};
    }
}

/* An audit that can act nowhere leaves every site without it. */
static void close_spared(agenda_t *agenda)
{
    EACH (task, agenda->tasks) {
        spec_words_t words = task->words;

        if (task->state < TASK_SPARED &&
            !apply_spared(agenda, agenda->space->cells[task->cell].schedule.np, &words)) {
            task->state = !task->site && fault_at(words.fault)->action == ACTION_CHECK
                              ? TASK_GIVEN_UP
                              : TASK_SPARED;
        }
    }
}

static void settle(task_t *task, const trial_entry_t *entry, bool has_fired, bool is_live)
{
    if (task->state > TASK_RUNNING) {
        return;
    }
    /* A failure has had its say also if the job ended badly, and that was excused. */
    if (verdict_is_good(entry->verdict) ||
        (task->pack >= PACK_STRIKES && verdict_is_bad(entry->verdict) && has_fired &&
         spec_class(&task->words) != CLASS_LEGAL)) {
        /* The log does not say which other senders a wildcard saw. */
        task->state = task->pack == PACK_WILDCARDS && !is_live ? TASK_WANTED
                      : has_fired                              ? TASK_FIRED
                                                               : TASK_MISSED;
        /* Another forced match may have got in its way, so it gets one more try. */
        if (task->pack == PACK_MATCHES && task->state == TASK_MISSED && task->stretch++ == 0) {
            task->stage = STAGE_OTHER_WAYS;
            task->state = TASK_WANTED;
        }
    } else {
        task->failures += entry->spared.count ? 0 : entry->verdict == VERDICT_TIMEOUT ? 2 : 1;
        task->state = task->failures < MOST_FAILURES ? TASK_WANTED : TASK_GIVEN_UP;
    }
}

static void take_shortfall(task_t *task, const trial_entry_t *entry)
{
    EACH (shortfall, entry->shortfalls) {
        if (task_watches_site(task) && task->state == TASK_FIRED && !task->shortfall.site &&
            shortfall->limits.count && strcmp(shortfall->site, task->site->name.id) == 0) {
            schema_copy(&shortfall_schema, &task->shortfall, shortfall);
        }
    }
}

/* Which rank comes to a site, and how often, may depend on timing. So a fault that has fired
 * nowhere at its site gets one more try, at the first hit of any rank. */
static void aim_again(agenda_t *agenda, size_t index)
{
    task_t again = agenda->tasks.items[index];

    EACH (task, agenda->tasks) {
        if (task->site == again.site && task->words.fault == again.words.fault &&
            task_is_required(task) && (task->state != TASK_MISSED || task->pack == PACK_AGAIN)) {
            return;
        }
    }
    if (spec_has(&again.words, KEY_NTH)) {
        spec_set(&again.words, KEY_NTH, "1");
    }
    if (spec_class(&again.words) == CLASS_LEGAL && again.pack != PACK_CLOCKS) {
        spec_unset(&again.words, KEY_RANK);
    }
    again.pack = PACK_AGAIN;
    again.rank = ANY_RANK;
    again.state = TASK_WANTED;
    *PUSH(agenda->tasks) = again;
}

void agenda_learn(agenda_t *agenda, const trial_entry_t *entry, const result_t *result)
{
    size_t cell = 0;
    indices_t missed = {0};
    bool has_steered = false;

    while (cell < agenda->space->cell_count &&
           strcmp(agenda->space->cells[cell].title, entry->cell) != 0) {
        cell++;
    }
    EACH (text, entry->spared) {
        take_spared(agenda,
                    agenda->space->cells[MIN(cell, agenda->space->cell_count - 1)].schedule.np,
                    *text);
    }
    EACH (fault, entry->faults) {
        spec_words_t words;
        problem_t damaged;

        if (!trial_is_aimed((uint64_t)entry->index) || !spec_parse(fault->spec, &words, &damaged)) {
            continue;
        }
        spec_unset(&words, KEY_SPARE);
        EACH (task, agenda->tasks) {
            if (task->cell == cell && (task->state == TASK_RUNNING || !result) &&
                memcmp(&task->words, &words, sizeof(words)) == 0) {
                settle(task, entry, fault->fired > 0, result != NULL);
                take_shortfall(task, entry);
                has_steered |= task->pack == PACK_WILDCARDS && task->state == TASK_FIRED;
                if (task->state == TASK_MISSED && task->site && task_is_required(task) &&
                    task->pack != PACK_MATCHES) {
                    *PUSH(missed) = (size_t)(task - agenda->tasks.items);
                }
            }
        }
    }
    EACH (index, missed) {
        aim_again(agenda, *index);
    }
    g_free(missed.items);
    if (result && has_steered) {
        matches_plan_others(&agenda->space->cells[cell], cell, &result->coverage, &agenda->tasks);
    }
    if (agenda->spared.count && (entry->spared.count || trial_is_aimed((uint64_t)entry->index))) {
        close_spared(agenda);
    }
}

void agenda_add_hosts(const agenda_t *agenda, trial_t *trial)
{
    const task_t *chosen = NULL;

    EACH (task, agenda->tasks) {
        if (task->pack == PACK_HOSTS && task->cell == trial->cell && task->state == TASK_FIRED &&
            task->stretch <= trial->index / 2 % LAYOUT_COUNT) {
            chosen = task;
        }
    }
    if (chosen) {
        schedule_add_if_room(&trial->schedule, &chosen->words);
    }
}
