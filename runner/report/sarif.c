/* SARIF 2.1.0, from which a CI server annotates a pull request. */
#include "runner/base/json.h"
#include "runner/report/cases.h"

#include <string.h>

#define ROOT_ID "SRCROOT"

static const char *const rules[] = {[VERDICT_CRASH] = "The job crashes",
                                    [VERDICT_HANG] = "The job hangs",
                                    [VERDICT_CORRUPT] =
                                        "The job gives wrong data, or breaks a rule of MPI",
                                    [VERDICT_ERROR] = "The job fails",
                                    [VERDICT_TIMEOUT] = "The job does not end in time"};

static json_t *message(const char *text)
{
    json_t *object = json_object();

    put_text(object, "text", text);
    return object;
}

/* Servers want a path from the root of the checkout, which is taken to be the present directory. */
static json_t *artifact(const char *file)
{
    g_autofree char *here = g_get_current_dir(), *root = g_strconcat(here, "/", NULL);
    const char *path = g_str_has_prefix(file, root) ? file + strlen(root) : file;
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    g_autofree char *uri = g_strconcat(*path == '/' ? "file://" : "", escaped, NULL);

    return json_pack("{s:s, s:s*}", "uri", uri, "uriBaseId", *path == '/' ? NULL : ROOT_ID);
}

static json_t *location(const site_name_t *site)
{
    json_t *object = json_object(), *logical = json_object();

    /* Where the site is in a library outside the checkout, the program's own line stands for it. */
    g_autofree char *here = g_get_current_dir(), *root = g_strconcat(here, "/", NULL);
    bool has_origin = site->origin_line && *site->origin_file &&
                      !(site->line && g_str_has_prefix(site->file, root));

    if (site->line || has_origin) {
        json_object_set_new(object, "physicalLocation",
                            json_pack("{s:o, s:{s:i}}", "artifactLocation",
                                      artifact(has_origin ? site->origin_file : site->file),
                                      "region", "startLine",
                                      has_origin ? site->origin_line : site->line));
    }
    put_text(logical, "name", *site->function ? site->function : site->id);
    json_object_set_new(object, "logicalLocations", json_pack("[o]", logical));
    return object;
}

static const site_name_t *site_of(const case_t *entry)
{
    const result_t *run = entry->result;

    return entry->finding              ? &entry->finding->site
           : site_is_named(&run->site) ? &run->site
                                       : &run->disturbed;
}

static json_t *result_of(const case_t *entry)
{
    const char *signature = entry->finding ? entry->finding->signature : entry->result->signature;
    g_autofree char *fingerprint = g_compute_checksum_for_string(G_CHECKSUM_SHA256, signature, -1);
    g_autofree char *text = g_strdup_printf("%s\n%s%s%s", signature, entry->message,
                                            *entry->replay ? "replay: " : "", entry->replay);
    json_t *result = json_pack("{s:s, s:s, s:o, s:{s:s}}", "ruleId", verdict_names[entry->verdict],
                               "level", "error", "message", message(text), "partialFingerprints",
                               "signature/v1", fingerprint);

    if (site_is_named(site_of(entry))) {
        json_object_set_new(result, "locations", json_pack("[o]", location(site_of(entry))));
    }
    if (entry->status == CASE_SKIPPED) {
        json_object_set_new(result, "level", json_string("note"));
        json_object_set_new(result, "suppressions", json_pack("[{s:s}]", "kind", "external"));
    }
    return result;
}

void report_sarif(FILE *out, const document_t *document)
{
    OWNED_CASES cases_t cases = report_cases(document);
    json_t *results = json_array(), *doubts = json_array(), *described = json_array();
    g_autofree char *here = g_get_current_dir(), *escaped = g_uri_escape_string(here, "/", false);
    g_autofree char *root =
        g_strconcat("file://", escaped, g_str_has_suffix(escaped, "/") ? "" : "/", NULL);

    for (verdict_t verdict = VERDICT_CRASH; verdict_is_bad(verdict); verdict++) {
        json_array_append_new(described, json_pack("{s:s, s:o}", "id", verdict_names[verdict],
                                                   "shortDescription", message(rules[verdict])));
    }
    EACH (entry, cases) {
        if (entry->status == CASE_IN_DOUBT) {
            g_autofree char *text = g_strconcat("cannot tell: ", entry->message, NULL);

            json_array_append_new(
                doubts, json_pack("{s:s, s:o}", "level", "error", "message", message(text)));
        } else if (entry->finding || entry->status == CASE_FAILED) {
            json_array_append_new(results, result_of(entry));
        }
    }

    OWNED_JSON *log = json_pack(
        "{s:s, s:[{s:{s:{s:s, s:s, s:o}}, s:{s:{s:s}}, s:[{s:b, s:o}], s:o}]}", "version", "2.1.0",
        "runs", "tool", "driver", "name", "chaos", "version", CHAOS_VERSION, "rules", described,
        "originalUriBaseIds", ROOT_ID, "uri", root, "invocations", "executionSuccessful",
        json_array_size(doubts) == 0, "toolExecutionNotifications", doubts, "results", results);

    json_print(out, log);
}
