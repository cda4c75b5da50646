#include "runner/diagnose/model.h"

#include "protocol/record.h"

static tag_parts_t read_pml_ucx_tag(uint64_t tag, uint64_t mask)
{
    enum { SOURCE_BITS = 20, TAG_SHIFT = CONTEXT_BITS + SOURCE_BITS };

    return (tag_parts_t){.context = (int32_t)(tag & ((1U << CONTEXT_BITS) - 1)),
                         .source = mask >> CONTEXT_BITS & 1
                                       ? (int32_t)(tag >> CONTEXT_BITS & ((1U << SOURCE_BITS) - 1))
                                       : NO_PEER,
                         .tag = (int32_t)((int64_t)tag >> TAG_SHIFT),
                         .any_tag = !(mask >> TAG_SHIFT & 1)};
}

/* The low bits of a context tell a communicator's collectives from its messages. */
static tag_parts_t read_mpich_tag(uint64_t tag, uint64_t mask)
{
    enum { INNER_CONTEXTS = 0xf, SOURCE_BITS = 0xffff, TAG_BITS = (1 << 29) - 1 };
    int32_t context = (int32_t)(tag >> MPICH_CONTEXT_SHIFT);

    return (tag_parts_t){.context = context & ~INNER_CONTEXTS,
                         .source = mask >> MPICH_SOURCE_SHIFT & 1
                                       ? (int32_t)(tag >> MPICH_SOURCE_SHIFT & SOURCE_BITS)
                                       : NO_PEER,
                         .tag = context & INNER_CONTEXTS ? -1 : (int32_t)(tag & TAG_BITS),
                         .any_tag = !(mask & 1)};
}

/* The first that matches counts. */
static const model_t models[] = {
    {
        .name = "MPI",
        .flag = RANK_HAS_SHIM | RANK_IS_MPICH,
        .read_tag = read_mpich_tag,
        .lists_awaited = true,
        .needs_finalize = true,
    },
    {
        .name = "MPI",
        .flag = RANK_HAS_SHIM,
        .read_tag = read_pml_ucx_tag,
        .lists_awaited = true,
        .needs_finalize = true,
        .polls_while_ending = true,
    },
    {
        .name = "OpenSHMEM",
        .flag = RANK_USES_SHMEM,
        .noun = "PE",
        .polls_while_ending = true,
    },
    {
        .name = "MPI",
        .flag = RANK_USES_MPI,
        .blind_spot =
            "communicators and tags, which can be read only under the ABIs of Open MPI and MPICH",
    },
    {
        .name = "UCP or UCT",
        .has_own_workers = true,
    },
};

const model_t *model_of(uint32_t rank_flags)
{
    const model_t *model = models;

    while ((rank_flags & model->flag) != model->flag) {
        model++;
    }
    return model;
}
