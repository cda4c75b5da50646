#include "runner/audit/shadow.h"

/* Bytes that have the same accesses. Segments never overlap, and each is its own key. */
typedef struct {
    int64_t start, end;
    LIST_OF(access_t *) accesses;
} segment_t;

void epoch_release(epoch_t *epoch)
{
    while (epoch && --epoch->holders == 0) {
        epoch_t *fenced = epoch->fenced;

        g_free(epoch);
        epoch = fenced;
    }
}

void epoch_complete(epoch_t *epoch, instant_t instant)
{
    for (; epoch && !epoch->done.tick; epoch = epoch->fenced) {
        epoch->done = instant;
    }
}

static void clear_access(void *access)
{
    epoch_release(((access_t *)access)->epoch);
    epoch_release(((access_t *)access)->follows);
    vector_clock_release(((access_t *)access)->signal);
}

void access_release(void *access)
{
    g_rc_box_release_full(access, clear_access);
}

static void free_segment(void *value)
{
    segment_t *segment = value;

    EACH (access, segment->accesses) {
        access_release(*access);
    }
    g_free(segment->accesses.items);
    g_free(segment);
}

static int compare_ends(const void *first, const void *second, void *unused)
{
    (void)unused;
    return COMPARE(((const segment_t *)first)->end, ((const segment_t *)second)->end);
}

shadow_t *shadow_create(void)
{
    return g_tree_new_full(compare_ends, NULL, free_segment, NULL);
}

/* The first that ends after this byte. */
static segment_t *segment_from(shadow_t *shadow, int64_t byte)
{
    GTreeNode *node = g_tree_upper_bound(shadow, &(segment_t){.end = byte});

    return node ? g_tree_node_key(node) : NULL;
}

static segment_t *insert(shadow_t *shadow, int64_t start, int64_t end)
{
    segment_t *segment = g_memdup2(&(segment_t){.start = start, .end = end}, sizeof(*segment));

    g_tree_insert(shadow, segment, NULL);
    return segment;
}

/* Gives the part before the byte. */
static segment_t *split(shadow_t *shadow, segment_t *segment, int64_t byte)
{
    segment_t *front = insert(shadow, segment->start, byte);

    EACH (access, segment->accesses) {
        *PUSH(front->accesses) = g_rc_box_acquire(*access);
    }
    segment->start = byte;
    return front;
}

/* The segment that starts at `start`, and ends at `end` or sooner. */
static segment_t *carve(shadow_t *shadow, int64_t start, int64_t end)
{
    segment_t *segment = segment_from(shadow, start);

    if (!segment || segment->start > start) {
        return insert(shadow, start, segment ? MIN(end, segment->start) : end);
    }
    if (segment->start < start) {
        split(shadow, segment, start);
    }
    return segment->end > end ? split(shadow, segment, end) : segment;
}

static bool is_before(const access_t *earlier, const access_t *later, const vector_clock_t *clock)
{
    const epoch_t *epoch = earlier->epoch;

    return vector_clock_has_passed(clock, earlier->done) ||
           (epoch && (vector_clock_has_passed(clock, epoch->done) ||
                      (epoch->is_fenced && later->writes && !later->is_touch &&
                       later->act.trace == earlier->act.trace &&
                       later->act.event->tag == earlier->act.event->tag)));
}

/* Those of one origin keep their order, whatever they are. */
static bool are_atomic_together(const access_t *a, const access_t *b)
{
    return a->is_atomic && b->is_atomic &&
           (a->act.trace == b->act.trace || a->is_touch || b->is_touch ||
            ((a->operation == b->operation || a->operation == ANY_OPERATION ||
              b->operation == ANY_OPERATION) &&
             (a->sort == b->sort || !a->sort || !b->sort) && a->item == b->item &&
             (a->start - b->start) % MAX(a->item, 1) == 0));
}

static bool collide(const access_t *a, const access_t *b)
{
    bool are_apart = a->act.trace != b->act.trace;
    bool are_locked_apart = are_apart && a->locking && b->locking &&
                            MAX(a->locking, b->locking) == UNDER_EXCLUSIVE_LOCK;
    bool is_polling = are_apart && ((a->polls && b->is_passive) || (b->polls && a->is_passive));
    /* Which of two flags came first is known only by one host's clock. */
    bool is_unknown =
        (a->is_passive || b->is_passive) && are_apart && a->act.trace->is_of_several_hosts;

    return (a->writes || b->writes) && !are_atomic_together(a, b) && !are_locked_apart &&
           !is_polling && !is_unknown &&
           !((a->act.event->flags | b->act.event->flags) & TRACED_SPARED);
}

/* Whatever would collide with the earlier one then collides with the later one too. */
static bool stands_for(const access_t *later, const access_t *earlier)
{
    return later->act.trace == earlier->act.trace && later->writes == earlier->writes &&
           later->is_atomic == earlier->is_atomic && later->is_touch == earlier->is_touch &&
           later->polls == earlier->polls && later->locking == earlier->locking &&
           later->operation == earlier->operation && later->sort == earlier->sort &&
           !((later->act.event->flags ^ earlier->act.event->flags) & TRACED_SPARED);
}

const access_t *shadow_add(shadow_t *shadow, access_t *access, int64_t start, int64_t end,
                           const vector_clock_t *clock, int64_t *byte)
{
    for (*byte = start; *byte < end;) {
        segment_t *segment = carve(shadow, *byte, end);
        access_t **place = NULL;

        EACH (earlier, segment->accesses) {
            if (*earlier != access && !is_before(*earlier, access, clock) &&
                collide(*earlier, access)) {
                return *earlier;
            }
            place = stands_for(access, *earlier) ? earlier : place;
        }
        g_rc_box_acquire(access);
        if (place) {
            access_release(*place);
        }
        *(place ? place : PUSH(segment->accesses)) = access;
        *byte = segment->end;
    }
    return NULL;
}

void access_observe(access_t *flag, vector_clock_t **clock, uint32_t trace)
{
    if (flag->signal) {
        vector_clock_join(clock, flag->signal);
        flag->done = flag->done.tick ? flag->done : vector_clock_now(*clock, trace);
        epoch_complete(flag->follows, vector_clock_now(*clock, trace));
    }
}

void shadow_observe(shadow_t *shadow, int64_t start, int64_t end, vector_clock_t **clock,
                    uint32_t trace)
{
    for (segment_t *segment; (segment = segment_from(shadow, start)) && segment->start < end;
         start = segment->end) {
        EACH (access, segment->accesses) {
            access_observe(*access, clock, trace);
        }
    }
}
