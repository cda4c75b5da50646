/* small_tag_limit: the attribute MPI_TAG_UB is lower than the library's own, and a tag above it is
 * an error, as under an MPI that has this limit. Any thread may be in these hooks. */
#include "injector/mpi/module.h"
#include "injector/runtime/remark.h"

/* The lowest of the plan's limits, or that one. */
static int64_t lowered(int64_t limit)
{
    const plan_t *plan = point_plan_has(ACTION_LIMIT) ? point_plan() : NULL;

    for (uint32_t i = 0; plan && i < plan->spec_count; i++) {
        if (fault_at(plan->specs[i].fault)->action == ACTION_LIMIT &&
            plan->specs[i].amount < limit) {
            limit = plan->specs[i].amount;
        }
    }
    return limit;
}

/* The attribute is a pointer to the library's own number. Under Open MPI, Fortran reads that too.
 */
static int lower_attribute(int result, int key, int *const *value, const int *found)
{
    if (result == MPI_SUCCESS && point_plan_has(ACTION_LIMIT) && key == abi.tag_limit_key &&
        *found) {
        **value = (int)lowered(**value);
    }
    return result;
}

#define GETTING_ATTRIBUTE(name)                                                                    \
    WRAPPER(int, name, (handle_t comm, int key, int **value, int *found))                          \
    {                                                                                              \
        return lower_attribute(NEXT(name)(comm, key, value, found), key, value, found);            \
    }

GETTING_ATTRIBUTE(MPI_Comm_get_attr)
GETTING_ATTRIBUTE(PMPI_Comm_get_attr)
GETTING_ATTRIBUTE(MPI_Attr_get)
GETTING_ATTRIBUTE(PMPI_Attr_get)

/* MPICH's Fortran binding has the next key, and gets the number itself. */
WRAPPER(int, MPII_Comm_get_attr, (int comm, int key, intptr_t *value, int *found, int form))
{
    int result = NEXT(MPII_Comm_get_attr)(comm, key, value, found, form);

    if (result == MPI_SUCCESS && point_plan_has(ACTION_LIMIT) && key == abi.tag_limit_key + 1 &&
        *found) {
        *value = (intptr_t)lowered(*value);
    }
    return result;
}

static void begin(bool has_world)
{
    int *limit = NULL, found = 0;

    if (has_world && point_plan_has(ACTION_LIMIT)) {
        lower_attribute(mpi.Comm_get_attr(abi.world, abi.tag_limit_key, &limit, &found),
                        abi.tag_limit_key, &limit, &found);
    }
}

static int refuse(const mpi_call_t *call)
{
    (void)call;
    return abi_raise(MPI_ERR_TAG);
}

static bool has_tag(const mpi_call_t *call)
{
    call_kind_t kind = call_kind(call->call);
    call_form_t form = call_form(call->call);

    return kind == KIND_SEND || kind == KIND_RECEIVE || kind == KIND_PROBE ||
           form == FORM_SEND_RECEIVE || (form == FORM_PARTITIONED && call->args.comm);
}

static void before(mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    int tag = args->tag > args->out_tag ? args->tag : args->out_tag;
    firing_t firing;

    if (!point_is_armed(POINT_MPI_TAG) || !has_tag(call)) {
        return;
    }

    const effect_t *effect = module_hits(call->call, 0, POINT_MPI_TAG, 0, ACTION_LIMIT, &firing);
    if (effect && tag > effect->amount) {
        remark_write(REMARK_FREEDOM, call_name(call->call), call->site, effect->spec,
                     "its tag is %d, and MPI_TAG_UB is %lld", tag, (long long)effect->amount);
        call->make = refuse;
        call->is_failing = true;
    }
}

const module_t small_tag_limit_module = {
    .fault = "small_tag_limit", .begin = begin, .before = before};
