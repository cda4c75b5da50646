#include "runner/diagnose/site.h"

#include "runner/diagnose/frames.h"

#include <string.h>

bool ending_is_mpi_error(const snapshot_t *snapshot)
{
    const ending_t *ending = &snapshot->rank.head.ending;

    /* MPICH may crash as it reports a truncated message. */
    bool is_error = ending->kind == END_ABORT ||
                    (ending->kind == END_SIGNAL && snapshot->rank.head.truncated.sent);

    for (size_t i = 0; is_error && i < snapshot->count.threads; i++) {
        if (snapshot->threads[i].tid == ending->tid) {
            return call_is_mpi(snapshot->threads[i].call);
        }
    }
    return false;
}

static void set_origin(site_name_t *name, const char *text, const char *file, int32_t line)
{
    text_replace(&name->origin, text);
    text_replace(&name->origin_file, line ? or_empty(file) : "");
    name->origin_line = line;
}

static void describe(const scene_t *scene, const char *module, uint64_t offset,
                     const script_line_t *script, const char *call, site_name_t *name)
{
    char line[SITE_ID_SIZE] = "";

    if (script->line && module_is_script_binding(module)) {
        scene->describe_script(script, name);
    } else {
        scene->describe_site(module, offset, name);
        if (script->line) {
            site_id_of_script(line, script);
        }
    }
    text_replace(&name->call, call);
    set_origin(name, line, script->path, *line ? script->line : 0);
}

/* The program is the module of the outermost frame that is no library's. */
static const frame_t *origin_in(const frames_t *frames, const char *module)
{
    const char *program = frames_program(frames);

    EACH (frame, *frames) {
        if (program && strcmp(program, module) != 0 && strcmp(frame->module, program) == 0 &&
            !frame->is_system) {
            return frame;
        }
    }
    return NULL;
}

static const frames_t *frames_of(const scene_t *scene, int32_t rank, int32_t tid)
{
    EACH (thread, scene->stacks[rank]->threads) {
        if (thread->tid == tid) {
            return &thread->frames;
        }
    }
    return &scene->stacks[rank]->ending;
}

static void add_origin_from_stack(const scene_t *scene, int32_t rank, int32_t tid,
                                  site_name_t *name)
{
    const frame_t *origin = *name->origin || !*name->module
                                ? NULL
                                : origin_in(frames_of(scene, rank, tid), name->module);

    if (origin) {
        set_origin(name, frame_place(origin), origin->file, origin->line);
    }
}

void site_of_thread(const scene_t *scene, int32_t rank, int32_t tid, const char *call,
                    site_name_t *name)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    const record_head_t *head = &snapshot->rank.head;
    uint64_t address = 0;

    for (size_t i = 0; i < snapshot->count.threads; i++) {
        address = snapshot->threads[i].tid == tid ? snapshot->threads[i].site : address;
    }
    EACH (site, scene->stacks[rank]->sites) {
        if ((uint64_t)site->address == address && *or_empty(site->module) && scene->describe_site) {
            describe(scene, site->module, (uint64_t)site->offset,
                     head->script_tid == tid ? &head->script_line : &(script_line_t){0}, call,
                     name);
            add_origin_from_stack(scene, rank, tid, name);
        }
    }
}

void site_of_remark(const scene_t *scene, int32_t rank, remark_kind_t kind, site_name_t *name)
{
    const record_head_t *head = &scene->ranks[rank]->rank.head;
    const remark_t *remark = &head->remarks[kind];
    const origin_t *origin = &head->origins[kind];

    if (!remark->time || !*remark->module || !scene->describe_site) {
        return;
    }
    describe(scene, remark->module, remark->offset, &origin->script, remark->call, name);
    if (*origin->script.path && !origin->script.line) {
        site_name_t above = {0};

        scene->describe_site(origin->script.path, origin->offset, &above);
        set_origin(name, above.line || !*above.function ? above.place : above.function, above.file,
                   above.line);
        schema_clear(&site_name_schema, &above);
    }
}

void explain_sites(const scene_t *scene, result_t *result)
{
    int32_t rank = result->culprits.count ? result->culprits.items[0] : NO_PEER;

    if (rank != NO_PEER && scene->ranks[rank]->rank.head.remarks[REMARK_VIOLATION].time) {
        result->identity.is_general = false;
        site_of_remark(scene, rank, REMARK_VIOLATION, &result->site);
        if (site_is_named(&result->site)) {
            add_origin_from_stack(scene, rank, 0, &result->site);
        }
    }
    /* The report has the line of a site in the program itself already. */
    if (site_is_named(&result->site) && (*result->site.origin || !result->site.line)) {
        g_autofree char *text = site_name_text(&result->site);

        text_append(&result->explanation, "\nthe call: %s", text);
    }
}
