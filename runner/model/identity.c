#include "runner/model/identity.h"

#include "runner/base/text.h"

#include <glib.h>
#include <string.h>

#define SELF identity_t
const schema_t identity_schema =
    SCHEMA(VALUE(what, OPTIONAL), VALUE(site, OPTIONAL), VALUE(trigger, OPTIONAL),
           VALUE(job, OPTIONAL), VALUE(clue, OPTIONAL), VALUE(is_general, OPTIONAL));
#undef SELF

char *identity_signature(const identity_t *identity)
{
    const char *site = or_empty(identity->site), *trigger = or_empty(identity->trigger);
    char *signature = g_strdup(or_empty(identity->what));

    if (*site) {
        text_append(&signature, ", from %s", site);
    }
    if (*trigger) {
        text_append(&signature, ", after %s", trigger);
    }
    if (!*site && !*trigger && *or_empty(identity->job)) {
        text_append(&signature, ", in the job %s", identity->job);
    }
    return signature;
}

char *identity_symptom(const identity_t *identity)
{
    identity_t untriggered = *identity;

    untriggered.trigger = NULL;
    return identity_signature(&untriggered);
}

bool identities_fail_alike(const identity_t *a, const identity_t *b)
{
    g_autofree char *first = identity_symptom(a), *second = identity_symptom(b);

    return *first && strcmp(first, second) == 0 &&
           strcmp(or_empty(a->clue), or_empty(b->clue)) == 0;
}
