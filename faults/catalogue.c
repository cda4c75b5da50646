#include "faults/catalogue.h"

#include <string.h>

extern const fault_family_t message_family, link_family, completion_family, timing_family,
    freelist_family, memory_family, system_family, process_family, verbs_family, freedom_family,
    protocol_family, outage_family, machine_family;

static const fault_family_t *const families[] = {&message_family,    &link_family,
                                                 &completion_family, &timing_family,
                                                 &freelist_family,   &memory_family,
                                                 &system_family,     &process_family,
                                                 &verbs_family,      &freedom_family,
                                                 &protocol_family,   &outage_family,
                                                 &machine_family,    NULL};

const char *const class_names[CLASS_COUNT + 1] = {"legal", "failure", "violation"};
const char *const transport_names[TRANSPORT_COUNT + 1] = {"shm", "tcp", "verbs", "tcp2"};

size_t fault_count(void)
{
    size_t count = 0;
    for (const fault_family_t *const *family = families; *family; family++) {
        count += (*family)->count;
    }
    return count;
}

/* Turns a catalogue index into an index within the family returned. */
static const fault_family_t *family_of(size_t *index)
{
    const fault_family_t *const *family = families;
    while (family[1] && *index >= (*family)->count) {
        *index -= (*family++)->count;
    }
    return *family;
}

const fault_t *fault_at(size_t index)
{
    const fault_family_t *family = family_of(&index);
    return &family->faults[index];
}

const char *fault_family_title(size_t index)
{
    return family_of(&index)->title;
}

size_t fault_find(const char *name)
{
    size_t index = 0;
    while (index < fault_count() && strcmp(fault_at(index)->name, name) != 0) {
        index++;
    }
    return index;
}

bool fiu_name_is_system(const char *name)
{
    return strncmp(name, "posix/", 6) == 0 || strncmp(name, "libc/", 5) == 0 ||
           strncmp(name, "linux/", 6) == 0;
}
