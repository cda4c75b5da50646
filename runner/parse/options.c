#include "runner/parse/options.h"

#include "runner/base/nearest.h"
#include "runner/parse/values.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(name) offsetof(options_t, name)
#define ONE_RUN     "run replay"
#define SCHEDULED   "run replay shrink"
#define LAUNCHING   "run replay shrink sweep"
#define ALL         LAUNCHING " list report inspect doctor"

const char *const option_group_titles[] = {
    [GROUP_COMMON] = "Most often needed",
    [GROUP_FAULTS] = "Which faults",
    [GROUP_RESULT] = "What counts as a wrong result",
    [GROUP_RECOVERY] = "Recovery",
    [GROUP_SEARCH] = "The search",
    [GROUP_ENDING] = "Hangs and crashes",
    [GROUP_JOB] = "The job",
    [GROUP_LAUNCHER] = "Passed to mpirun",
};

/* Help and the reference list them in this order, so the rows of a group stand together. */
/* clang-format off */
const option_t option_table[] = {
    {GROUP_COMMON, "--np", SCHEDULED, TAKES_SETTING, 0, "N", "the number of ranks"},
    {GROUP_COMMON, "--np", "sweep", TAKES_LIST, FIELD(rank_counts), "N[,N]", "the numbers of ranks"},
    {GROUP_COMMON, "--budget", "sweep shrink", TAKES_TIME, FIELD(budget), "TIME", "stop searching after this long (default: 60s, or as long as a sweep's first pass takes)"},
    {GROUP_COMMON, "--first", "sweep", TAKES_NOTHING, FIELD(first), "", "stop at the first finding"},
    {GROUP_COMMON, "--compare", LAUNCHING, TAKES_SETTING, 0, "stdout|FILE", "the ranks' output, or this file, must be as it is with no fault"},
    {GROUP_COMMON, "--ignore", "sweep", TAKES_ITEM, FIELD(ignored), "known|FILE", "keep known bugs, or a file's signatures, out of the exit code (repeatable)"},
    {GROUP_COMMON, "--inside", "sweep", TAKES_SETTING, 0, "GLOB[,GLOB]", "disturb call sites and search for races only in these functions, source files or libraries; `program` is the executable"},
    {GROUP_COMMON, "--repeat", "run", TAKES_COUNT, FIELD(repeat), "N", "run until the first bad end, at most this many times"},
    {GROUP_COMMON, "--repeat", "replay", TAKES_COUNT, FIELD(repeat), "N", "run it this many times"},
    {GROUP_COMMON, "--expect", ONE_RUN, TAKES_TEXT, FIELD(expect), "VERDICT", "exit 0 for this verdict and 1 for another; 125 stays"},
    {GROUP_COMMON, "--format", "report", TAKES_TEXT, FIELD(format), "FORMAT", "text, json, tap, junit, html, trace, bats, sarif or ignore"},
    {GROUP_COMMON, "--pid", "inspect", TAKES_COUNT, FIELD(pid), "PID", "the mpirun of a job that chaos did not start"},
    {GROUP_COMMON, "--out", ALL, TAKES_TEXT, FIELD(out), "DIR", "where results go (default: chaos-results)"},
    {GROUP_COMMON, "--json", ALL, TAKES_NOTHING, FIELD(json), "", "print one JSON document and nothing else"},
    {GROUP_COMMON, "--help", ALL, TAKES_NOTHING, FIELD(help), "", "print this help"},

    {GROUP_FAULTS, "--fault", "run sweep", TAKES_FAULT, 0, "SPEC", "inject this fault; in a sweep, try only such faults (repeatable)"},
    {GROUP_FAULTS, "--class", "sweep", TAKES_LIST, FIELD(classes), "CLASS", "legal (the default), failure or violation (repeatable)"},
    {GROUP_FAULTS, "--schedule", "run", TAKES_TEXT, FIELD(schedule_file), "FILE", "read faults and settings from a file"},
    {GROUP_FAULTS, "--scenario", "run", TAKES_TEXT, FIELD(scenario), "NAME", "run a ready-made schedule"},
    {GROUP_FAULTS, "--seed", LAUNCHING, TAKES_SETTING, 0, "N", "the seed of every random decision (default: 1)"},
    {GROUP_FAULTS, "--pretend-hosts", "run sweep", TAKES_SETTING, 0, "N", "divide the ranks among this many pretended hosts; a sweep tries three layouts"},
    {GROUP_FAULTS, "--fiu", ONE_RUN, TAKES_SWITCH, 0, "fiu=on", "let fiu-ctrl and fiu_enable() arm and disarm chaos/<fault>"},

    {GROUP_RESULT, "--check", LAUNCHING, TAKES_SETTING, 0, "CMD", "run this shell command after a job that ends well; if it fails, the data is wrong"},
    {GROUP_RESULT, "--tolerance", LAUNCHING, TAKES_SETTING, 0, "FRACTION", "by which compared decimal numbers may differ, such as 1e-9 (default: 0)"},
    {GROUP_RESULT, "--absolute-tolerance", LAUNCHING, TAKES_SETTING, 0, "NUMBER", "by which they may differ however small they are (default: 0)"},
    {GROUP_RESULT, "--mask", LAUNCHING, TAKES_SETTING, 0, "REGEX", "leave matching text out of the comparison (repeatable)"},
    {GROUP_RESULT, "--corrupt-exit", LAUNCHING, TAKES_SETTING, 0, "CODE", "this exit status or abort code means wrong data"},

    {GROUP_RECOVERY, "--must-recover", LAUNCHING, TAKES_SWITCH, 0, "must_recover=on", "start again what a failure has ended; the job must then end well"},
    {GROUP_RECOVERY, "--restart", LAUNCHING, TAKES_SETTING, 0, "CMD", "with that, each rank of an MPI job starts again by this command (default: the same)"},
    {GROUP_RECOVERY, "--down-time", LAUNCHING, TAKES_SETTING, 0, "TIME", "and a server or a process with no launcher after this long (default: 200ms)"},

    {GROUP_SEARCH, "--deadline", "sweep shrink", TAKES_TIME, FIELD(deadline), "TIME", "end the whole command, with a report, within this long"},
    {GROUP_SEARCH, "--trials", "sweep", TAKES_COUNT, FIELD(trials), "N", "stop after this many trials"},
    {GROUP_SEARCH, "--parallel", "sweep", TAKES_COUNT, FIELD(parallel), "N", "trials side by side (default: as the cores allow)"},
    {GROUP_SEARCH, "--shard", "sweep", TAKES_SHARD, 0, "I/N", "run the Ith of N parts, counted from 1"},
    {GROUP_SEARCH, "--resume", "sweep", TAKES_NOTHING, FIELD(resume), "", "go on with the same sweep's latest results under --out"},
    {GROUP_SEARCH, "--exhaustive", "sweep", TAKES_NOTHING, FIELD(exhaustive), "", "fire at the 1st, 2nd, ... hit, until nothing fires"},
    {GROUP_SEARCH, "--matrix", "sweep", TAKES_NOTHING, FIELD(matrix), "", "one trial for each fault, job, rank count and transport"},
    {GROUP_SEARCH, "--no-shrink", "sweep", TAKES_NOTHING, FIELD(no_shrink), "", "leave findings as they were found"},
    {GROUP_SEARCH, "--no-loop", "sweep", TAKES_NOTHING, FIELD(no_loop), "", "launch afresh for each trial"},
    {GROUP_SEARCH, "--points", "sweep report", TAKES_NOTHING, FIELD(points), "", "also list the faults' outcomes and UCX's points, as for a built-in job"},

    {GROUP_ENDING, "--timeout", LAUNCHING, TAKES_SETTING, 0, "TIME", "end a job that is still working then (default: 10m)"},
    {GROUP_ENDING, "--hang-timeout", LAUNCHING, TAKES_SETTING, 0, "TIME", "the quiet period that makes a hang (default: 2s)"},
    {GROUP_ENDING, "--no-gdb", LAUNCHING, TAKES_NOTHING, FIELD(no_gdb), "", "do not attach gdb"},
    {GROUP_ENDING, "--gdb-script", ONE_RUN, TAKES_TEXT, FIELD(gdb_script), "FILE", "gdb commands to run after the backtraces"},
    {GROUP_ENDING, "--core", ONE_RUN, TAKES_NOTHING, FIELD(core), "", "save the culprits' cores"},
    {GROUP_ENDING, "--hold", ONE_RUN, TAKES_NOTHING, FIELD(hold), "", "keep a hung or crashed job alive until Ctrl-C"},
    {GROUP_ENDING, "--show-output", ONE_RUN, TAKES_NOTHING, FIELD(show_output), "", "print every rank's output at the end"},
    {GROUP_ENDING, "--follow", ONE_RUN, TAKES_NOTHING, FIELD(follow), "", "show the job's output while it runs"},

    {GROUP_JOB, "--job", SCHEDULED, TAKES_SETTING, 0, "NAME", "run a built-in job"},
    {GROUP_JOB, "--job", "sweep", TAKES_LIST, FIELD(jobs), "NAME[,NAME]", "sweep built-in jobs; `all` is every correct one"},
    {GROUP_JOB, "--transport", SCHEDULED, TAKES_SETTING, 0, "shm|tcp|tcp2|verbs", "the transport (default: shm)"},
    {GROUP_JOB, "--transport", "sweep", TAKES_LIST, FIELD(transports), "T[,T]", "the transports: shm, tcp, tcp2 or verbs"},
    {GROUP_JOB, "--ucx", ALL, TAKES_SETTING, 0, "auto|instrumented|system", "our UCX build, or whichever the job loads (default: ours only in place of the same release)"},
    {GROUP_JOB, "--directory", SCHEDULED, TAKES_SETTING, 0, "DIR", "start the program here, not where the schedule was saved"},
    {GROUP_JOB, "--isolate", LAUNCHING, TAKES_SWITCH, 0, "isolate=on", "undo the job's writes to files, as a sweep, a shrink and --repeat always do"},
    {GROUP_JOB, "--no-ease", LAUNCHING, TAKES_SWITCH, 0, "ease=off", "let idle ranks spin even where they outnumber the cores"},
    {GROUP_JOB, "--launcher", LAUNCHING, TAKES_SETTING, 0, "mpirun|srun|none", "what starts the ranks (default: mpirun); with none, the command runs once"},
    {GROUP_JOB, "--server", LAUNCHING, TAKES_SETTING, 0, "CMD", "start this shell command first, and the program once it is ready"},
    {GROUP_JOB, "--ready", LAUNCHING, TAKES_SETTING, 0, "PORT|TEXT", "the server is ready when it listens there, or has printed this (default: when it listens)"},
    {GROUP_JOB, "--suite", "run sweep", TAKES_SWITCH, 0, "suite=on", "the command starts jobs by itself: run it once, and take them up"},
    {GROUP_JOB, "--no-suite", "run sweep", TAKES_SWITCH, 0, "suite=off", "the command is a rank, although it looks like a suite"},
    {GROUP_JOB, "--processes", SCHEDULED, TAKES_SETTING, 0, "N", "let rank= name this many, counting those that are spawned or join later"},
    {GROUP_JOB, "--dry-run", LAUNCHING, TAKES_NOTHING, FIELD(dry_run), "", "print what would be launched, and launch nothing"},

    {GROUP_LAUNCHER, "--host", LAUNCHING, TAKES_LAUNCHER_WORDS, 1, "LIST", "the hosts to run on"},
    {GROUP_LAUNCHER, "--hostfile", LAUNCHING, TAKES_LAUNCHER_WORDS, 1, "FILE", "a file that lists them"},
    {GROUP_LAUNCHER, "--map-by", LAUNCHING, TAKES_LAUNCHER_WORDS, 1, "POLICY", "how ranks are spread over hosts"},
    {GROUP_LAUNCHER, "--rank-by", LAUNCHING, TAKES_LAUNCHER_WORDS, 1, "POLICY", "how they are numbered"},
    {GROUP_LAUNCHER, "--bind-to", LAUNCHING, TAKES_LAUNCHER_WORDS, 1, "POLICY", "what each is bound to"},
    {GROUP_LAUNCHER, "--npernode", LAUNCHING, TAKES_LAUNCHER_WORDS, 1, "N", "the ranks on each host"},
    {GROUP_LAUNCHER, "--prefix", LAUNCHING, TAKES_LAUNCHER_WORDS, 1, "DIR", "where Open MPI is installed on other hosts"},
    {GROUP_LAUNCHER, "--oversubscribe", LAUNCHING, TAKES_LAUNCHER_WORDS, 0, "", "allow more ranks than slots"},
    {GROUP_LAUNCHER, "--mca", LAUNCHING, TAKES_LAUNCHER_WORDS, 2, "NAME VALUE", "set a parameter of Open MPI"},
    {GROUP_LAUNCHER, "--prtemca", LAUNCHING, TAKES_LAUNCHER_WORDS, 2, "NAME VALUE", "set one of Open MPI 5's launcher"},
    {GROUP_LAUNCHER, "-x", LAUNCHING, TAKES_LAUNCHER_WORDS, 1, "NAME[=VALUE]", "give the ranks this variable"},
    {GROUP_LAUNCHER, "--launcher-arg", LAUNCHING, TAKES_LAUNCHER_ARG, 0, "WORD", "any other word for the launcher (repeatable)"},
};
/* clang-format on */

const size_t option_count = G_N_ELEMENTS(option_table);

const char *option_placeholder(const option_t *option)
{
    return option->kind == TAKES_SWITCH ? "" : option->placeholder;
}

static const option_t *find_option(const char *command, const char *name, problem_t *problem)
{
    static const char *const aliases[][2] = {{"-h", "--help"},
                                             {"-n", "--np"},
                                             {"-np", "--np"},
                                             {"-H", "--host"},
                                             {"--machinefile", "--hostfile"}};
    nearest_t nearest = {.word = name};

    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        name = strcmp(name, aliases[i][0]) == 0 ? aliases[i][1] : name;
    }
    for (size_t i = 0; i < option_count; i++) {
        if (word_listed(option_table[i].commands, command)) {
            if (strcmp(option_table[i].name, name) == 0) {
                return &option_table[i];
            }
            nearest_consider(&nearest, option_table[i].name);
        }
    }
    fail(problem, "`chaos %s` has no option %s; did you mean %s?%s", command, name, nearest.best,
         word_listed(LAUNCHING, command) ? " (--launcher-arg passes any word to mpirun)" : "");
    return NULL;
}

static bool take_shard(const char *value, options_t *options, problem_t *problem)
{
    g_autofree char *copy = g_strdup(value);
    char *count = copy;
    const char *index = strsep(&count, "/");

    return count ? parse_count(count, 1, 100000, &options->shard_count, problem) &&
                       parse_count(index, 1, options->shard_count, &options->shard, problem)
                 : fail(problem, "write it as I/N, such as 2/8");
}

/* A replay may start in another directory, so a host file's path is made whole. */
static bool take_launcher_word(const option_t *option, const char *value, options_t *options,
                               problem_t *problem)
{
    bool is_file = strcmp(option->name, "--hostfile") == 0;
    g_autofree char *word = is_file ? realpath(value, NULL) : g_strdup(value);

    if (!word) {
        return fail(problem, "cannot read %s: %s", value, strerror(errno));
    }
    strings_add(&options->given.launcher_options, word);
    return true;
}

static bool take_value(const option_t *option, const char *value, options_t *options,
                       problem_t *problem)
{
    void *field = (char *)options + option->field;
    g_autofree char *copy = g_strdup(option->kind == TAKES_SWITCH ? option->placeholder : value);
    char *rest = copy;
    spec_words_t words;

    switch (option->kind) {
    case TAKES_NOTHING:
        return (*(bool *)field = true);
    case TAKES_TEXT:
        *(const char **)field = value;
        return *value || fail(problem, "the value is empty");
    case TAKES_COUNT:
        return parse_count(value, 1, INT32_MAX, field, problem);
    case TAKES_TIME:
        return parse_duration(value, field, problem) &&
               (*(uint64_t *)field || fail(problem, "the time must be more than zero"));
    case TAKES_LIST:
        while (rest) {
            strings_add(field, strsep(&rest, ","));
        }
        return true;
    case TAKES_ITEM:
        strings_add(field, value);
        return true;
    case TAKES_SETTING:
        return schedule_set(&options->given, option->name + 2, value, problem);
    case TAKES_SWITCH:
        strsep(&rest, "=");
        return schedule_set(&options->given, copy, rest, problem);
    case TAKES_FAULT:
        return spec_parse(value, &words, problem) && schedule_add(&options->given, &words, problem);
    case TAKES_SHARD:
        return take_shard(value, options, problem);
    default:
        return take_launcher_word(option, value, options, problem);
    }
}

/* Moves `*argv` past the option and its values. */
static bool take_option(const char *command, char ***argv, options_t *options, problem_t *problem)
{
    const char *word = *(*argv)++, *attached = strchr(word, '=');
    g_autofree char *name = g_strdup_printf("%.*s", (int)strcspn(word, "="), word);
    const option_t *option = find_option(command, name, problem);

    if (!option) {
        return false;
    }
    size_t wanted =
        option->kind == TAKES_LAUNCHER_WORDS ? option->field : *option_placeholder(option) != '\0';
    if (option->kind == TAKES_LAUNCHER_WORDS) {
        strings_add(&options->given.launcher_options, option->name);
    }
    if (wanted == 0) {
        return attached ? fail(problem, "%s takes no value", name)
                        : option->kind == TAKES_LAUNCHER_WORDS ||
                              take_value(option, "", options, problem);
    }
    for (size_t i = 0; i < wanted; i++) {
        const char *value = i == 0 && attached ? attached + 1 : **argv ? *(*argv)++ : NULL;
        if (!value) {
            return fail(problem, "%s needs %s", name, option->placeholder);
        }
        if (!take_value(option, value, options, problem)) {
            return fail_within(problem, "%s", name);
        }
    }
    return true;
}

bool options_parse(const char *command, char **argv, options_t *options, problem_t *problem)
{
    *options = (options_t){.out = "chaos-results", .shard = 1, .shard_count = 1};
    schedule_init(&options->given);
    while (*argv && strcmp(*argv, "--") != 0) {
        if (**argv != '-') {
            strings_add(&options->operands, *argv++);
        } else if (!take_option(command, &argv, options, problem)) {
            return false;
        }
    }
    if (*argv && !word_listed(LAUNCHING, command)) {
        return fail(problem, "`chaos %s` runs no program", command);
    }
    if (*argv && !argv[1]) {
        return fail(problem, "no program follows --");
    }
    while (*argv && *++argv) {
        strings_add(&options->given.argv, *argv);
    }
    return true;
}

void options_clear(options_t *options)
{
    schedule_clear(&options->given);
    strings_clear(&options->operands);
    strings_clear(&options->jobs);
    strings_clear(&options->rank_counts);
    strings_clear(&options->transports);
    strings_clear(&options->classes);
    strings_clear(&options->ignored);
}
