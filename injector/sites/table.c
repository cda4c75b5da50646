#include "injector/sites/table.h"

#include "injector/places/modules.h"
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/sites/notes.h"
#include "injector/sites/script.h"
#include "protocol/hash.h"

#include <pthread.h>
#include <unwind.h>

enum { MOST_UNWOUND = 128, MOST_BOUND_CHAINS = 1 << 14 };

typedef struct {
    pointer_node_t node;
    site_t site;
    const module_note_t *module;
} site_entry_t;

typedef struct {
    const uint64_t *slot; /* on the stack; NULL where the processor keeps it elsewhere */
    uint64_t address;
} return_t;

/* Unwinding takes microseconds. So it is done once for each chain, which is then known again by
 * the return addresses in its slots. */
typedef struct chain {
    struct chain *next;
    site_t *site;
    origin_t origin;
    size_t depth;
    return_t returns[];
} chain_t;

/* The chains of one call that stand at one depth of one stack. */
typedef struct {
    pointer_node_t node;
    chain_t *_Atomic first;
} chains_t;

typedef struct {
    pointer_node_t node;
    const module_note_t *module;
    bool is_mpi, is_ucx, is_runtime, is_interpreter, is_script_binding;
    _Atomic uint32_t chain_count;
    site_t *_Atomic latest;
} code_t;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pointer_map_t codes, sites, chains;

static bool is_named_as(const module_note_t *module, const char *const *prefixes)
{
    const char *name = module ? strrchr(module->path, '/') + 1 : "";

    while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0) {
        prefixes++;
    }
    return *prefixes != NULL;
}

static code_t *code_at(uint64_t address)
{
    static const char *const of_mpi[] = {"libmpi.",   "libmpi_",  "libmpich", "libmpifort",
                                         "libmpicxx", "libopen-", "libmca_",  "mca_",
                                         "liboshmem", NULL};
    static const char *const of_ucx[] = {"libucp", "libuct", "libucs", "libucm", "libchaos", NULL};
    static const char *const of_languages[] = {"libc.so",     "libc-2",  "libstdc++", "libc++",
                                               "libgfortran", "libgomp", "libasan",   "libtsan",
                                               "ld-linux",    NULL};
    code_t *code = pointer_map_find(&codes, (void *)address);

    if (unlikely(!code)) {
        const module_note_t *module = notes_module_at(address);

        code = allocate(sizeof(*code));
        *code = (code_t){.module = module,
                         .is_mpi = is_named_as(module, of_mpi),
                         .is_ucx = is_named_as(module, of_ucx),
                         .is_interpreter = is_named_as(
                             module, (const char *const[]){"python", "libpython", NULL}),
                         .is_runtime = is_named_as(module, of_languages),
                         .is_script_binding = module && module_is_script_binding(module->path)};
        pointer_map_add(&codes, (void *)address, &code->node);
    }
    return code;
}

bool table_is_mpi_code(uint64_t address)
{
    return code_at(address)->is_mpi;
}

bool table_is_ucx_code(uint64_t address)
{
    return code_at(address)->is_ucx;
}

site_t *table_site_at(uint64_t address)
{
    return code_at(address)->latest;
}

static bool is_site(const code_t *code)
{
    return code->module && !code->is_mpi && !code->is_ucx && !code->is_runtime;
}

bool table_is_program_code(uint64_t address)
{
    return is_site(code_at(address));
}

bool table_is_own_code(uint64_t address)
{
    return code_at(address)->module == code_at((uintptr_t)code_at)->module;
}

/* Only a line or a function of compiled code needs the runner to read the module. */
static bool has_name(const site_t *site, const char *name)
{
    const site_entry_t *entry =
        (const site_entry_t *)((const char *)site - offsetof(site_entry_t, site));
    size_t count = strcmp(name, site->note->id) == 0;

    if (!count && !strstr(name, "+0x") && !strstr(name, ".py:")) {
        modules_ask(&(loaded_t){.path = (char *)entry->module->path}, ASK_CALL, name,
                    site->note->address - entry->module->bias, &count);
    }
    return count > 0;
}

static uint64_t hash_of(const script_line_t *script)
{
    return script->line ? hash_text((uint64_t)script->line, script->path) : 0;
}

static site_t *site_of(uint64_t address, const char *call, const script_line_t *script,
                       aside_t aside)
{
    const module_note_t *module = code_at(address)->module;
    bool is_script = script->line && (aside || code_at(address)->is_script_binding);
    /* One line of Python may make several calls. */
    void *key = (void *)(is_script ? hash_of(script) + aside : hash_mix(address, (uintptr_t)call));
    site_entry_t *entry = pointer_map_find(&sites, key);

    if (entry) {
        return &entry->site;
    }

    union {
        site_note_t note;
        char bytes[sizeof(site_note_t) + sizeof(*script)];
    } draft = {.note = {.address = address}};

    snprintf(draft.note.call, sizeof(draft.note.call), "%s", call);
    memcpy(draft.bytes + offsetof(site_note_t, script), script, sizeof(*script));
    if (is_script) {
        site_id_of_script(draft.note.id, script);
    } else {
        site_id_of_code(draft.note.id, module->path, address - module->bias);
    }
    pthread_mutex_lock(&lock);
    if (!(entry = pointer_map_find(&sites, key))) {
        entry = allocate(sizeof(*entry));
        *entry = (site_entry_t){
            .site = {.note = notes_add(NOTE_SITE, &draft,
                                       sizeof(site_note_t) + is_script * sizeof(*script)),
                     .hash = hash_text(0, draft.note.id),
                     .has_name = has_name},
            .module = module};
        pointer_map_add(&sites, key, &entry->node);
    }
    pthread_mutex_unlock(&lock);
    return &entry->site;
}

typedef struct {
    uint64_t start; /* the frames before this return address are our own */
    size_t count;
    return_t returns[MOST_UNWOUND];
} unwinding_t;

static __attribute__((no_sanitize("address"))) _Unwind_Reason_Code
take_frame(struct _Unwind_Context *frame, void *context)
{
    unwinding_t *unwinding = context;
    const uint64_t *slot = (const uint64_t *)_Unwind_GetCFA(frame) - 1;
    uint64_t address = _Unwind_GetIP(frame);

    if (address && (unwinding->count || address == unwinding->start)) {
        unwinding->returns[unwinding->count++] =
            (return_t){*slot == address ? slot : NULL, address};
    }
    return unwinding->count < MOST_UNWOUND ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

/* A slot is read only if those below it have matched, so its frame exists. */
static __attribute__((no_sanitize("address", "thread"))) bool is_current(const chain_t *chain)
{
    for (const return_t *each = chain->returns; each < chain->returns + chain->depth; each++) {
        if (each->slot && *each->slot != each->address) {
            return false;
        }
    }
    return true;
}

static void note_callers(const chain_t *chain, const return_t *callers, size_t count)
{
    union {
        callers_note_t note;
        char bytes[sizeof(callers_note_t) + MAX_CALLERS * sizeof(uint64_t)];
    } draft = {.note = {.site = notes_offset(chain->site->note),
                        .depth = (uint32_t)(count < MAX_CALLERS ? count : MAX_CALLERS),
                        .first_call = chain->site->note->calls + 1}};

    if (chain->origin.script.line) {
        draft.note.script = chain->origin.script;
    }
    for (size_t i = 0; i < draft.note.depth; i++) {
        draft.note.callers[i] = callers[i].address;
        code_at(callers[i].address); /* so that its module is noted first */
    }
    notes_add(NOTE_CALLERS, &draft, sizeof(callers_note_t) + draft.note.depth * sizeof(uint64_t));
}

static COLD chain_t *make_chain(uint64_t address, const char *call, const script_line_t *script,
                                aside_t aside)
{
    unwinding_t found = {.start = address};
    size_t first = 0, own;

    _Unwind_Backtrace(take_frame, &found);
    if (found.count == 0) {
        found.returns[found.count++] = (return_t){NULL, address};
    }
    while (first < found.count && !is_site(code_at(found.returns[first].address))) {
        first++;
    }
    for (own = first; own < found.count; own++) {
        const module_note_t *module = code_at(found.returns[own].address)->module;

        if (module && module->is_program) {
            break;
        }
    }

    /* An interpreter's own frames say nothing that its line does not. */
    size_t depth = script->line                      ? own
                   : own + MAX_CALLERS < found.count ? own + MAX_CALLERS
                                                     : found.count;
    chain_t *chain = allocate(sizeof(*chain) + depth * sizeof(return_t));

    *chain = (chain_t){.origin = {.script = *script}, .depth = depth};
    memcpy(chain->returns, found.returns, depth * sizeof(return_t));
    if (!script->line && own > first && own < found.count) {
        const module_note_t *program = code_at(found.returns[own].address)->module;

        snprintf(chain->origin.script.path, sizeof(chain->origin.script.path), "%s", program->path);
        chain->origin.offset = found.returns[own].address - program->bias;
    }
    if (first < found.count) {
        chain->site = site_of(found.returns[first].address, call, script, aside);
        if (notes_are_kept() && !point_plan_has_any()) {
            note_callers(chain, found.returns + first + 1, depth > first ? depth - first - 1 : 0);
        }
    }
    return chain;
}

void table_find(visit_t *visit, uint64_t address, const char *call, aside_t aside)
{
    code_t *code = code_at(address);
    script_line_t script;

    if (likely(!script_read(&script, code->is_script_binding ||
                                         (aside == ASIDE_FILE && code->is_interpreter)))) {
        script.line = 0;
    }

    void *key =
        (void *)hash_mix(address ^ (uintptr_t)call << 20, (uintptr_t)visit ^ hash_of(&script));
    chains_t *list = pointer_map_find(&chains, key);
    chain_t *chain = list ? list->first : NULL;

    while (chain && !is_current(chain)) {
        chain = chain->next;
    }
    /* Behind a binding, only its chain tells a call's site. */
    if (unlikely(!chain) && RELAXED(code->chain_count) >= MOST_BOUND_CHAINS) {
        notes_head->is_cut |= !aside;
    } else if (unlikely(!chain) && (RELAXED(code->chain_count) < MAX_CHAINS || !is_site(code))) {
        code->chain_count++;
        chain = make_chain(address, call, script.line ? &script : &(script_line_t){0}, aside);
        list = pointer_map_get(&chains, key, sizeof(*list)); /* no other thread has this stack */
        chain->next = list->first;
        list->first = chain;
    }
    visit->site = chain           ? chain->site
                  : is_site(code) ? site_of(address, call, &script, aside)
                                  : NULL;
    visit->origin = chain ? &chain->origin : NULL;
    atomic_store_explicit(&code->latest, visit->site, memory_order_release);
}
