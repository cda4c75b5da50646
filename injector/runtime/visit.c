#include "injector/runtime/visit.h"

static _Atomic uint32_t plan_serial = 1;

void visits_forget_plan(void)
{
    plan_serial++;
}

static bool is_listed(const site_t *site, const char *names)
{
    while (*names && site->has_name) {
        char name[SITE_LIST_SIZE];
        size_t length = strcspn(names, ",");

        snprintf(name, sizeof(name), "%.*s", (int)length, names);
        if (site->has_name(site, name)) {
            return true;
        }
        names += length + (names[length] == ',');
    }
    return false;
}

/* Threads that do this at once write the same values. */
static COLD void admit(site_t *site, const plan_t *plan, uint32_t serial)
{
    uint64_t words[SPEC_WORDS] = {0};

    for (uint32_t i = 0; i < plan->spec_count; i++) {
        const spec_t *spec = &plan->specs[i];
        bool is_admitted =
            (!*spec->sites || is_listed(site, spec->sites)) && !is_listed(site, spec->spared);

        words[i / 64] |= (uint64_t)is_admitted << i % 64;
    }
    for (size_t i = 0; i < SPEC_WORDS; i++) {
        site->admitted.words[i] = words[i];
    }
    site->plan_serial = serial;
}

const spec_set_t *site_admitted(site_t *site, const plan_t *plan)
{
    static site_t nowhere;
    uint32_t serial = plan_serial;

    site = site ? site : &nowhere;
    if (unlikely(site->plan_serial != serial)) {
        admit(site, plan, serial);
    }
    return &site->admitted;
}

site_point_t *site_point(site_t *site, point_t point)
{
    if (!site || point >= POINT_FIRST_ADDED ||
        !(point_info(point)->flags & (POINT_MPI | POINT_AT_SITE))) {
        return NULL;
    }
    /* No point that is counted by site has the number 0. */
    for (site_point_t *own = site->note->points; own < site->note->points + MAX_SITE_POINTS;
         own++) {
        uint16_t known = __atomic_load_n(&own->point, __ATOMIC_RELAXED);

        if (known == point ||
            (!known && (__atomic_compare_exchange_n(&own->point, &known, (uint16_t)point, false,
                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
                        known == point))) {
            return own;
        }
    }
    return NULL;
}
