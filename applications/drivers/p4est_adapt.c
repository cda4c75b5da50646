/* Adapts a forest of quadtrees as a solver would: it refines, balances and partitions it, exchanges
 * ghost data, numbers the nodes, and saves and loads it. */
#include <p4est_algorithms.h>
#include <p4est_bits.h>
#include <p4est_extended.h>
#include <p4est_ghost.h>
#include <p4est_lnodes.h>

enum { STEPS = 3, FINEST_LEVEL = 5 };

static int is_on_front(p4est_t *forest, p4est_topidx_t tree, p4est_quadrant_t *quadrant)
{
    const int *step = forest->user_pointer;

    return quadrant->level < FINEST_LEVEL &&
           (tree + p4est_quadrant_child_id(quadrant)) % STEPS == *step;
}

static void start_quadrant(p4est_t *forest, p4est_topidx_t tree, p4est_quadrant_t *quadrant)
{
    (void)forest, (void)tree;
    *(int *)quadrant->p.user_data = (uint8_t)quadrant->level;
}

static void exchange_ghosts(p4est_t *forest)
{
    p4est_ghost_t *ghost = p4est_ghost_new(forest, P4EST_CONNECT_FULL);
    p4est_lnodes_t *nodes = p4est_lnodes_new(forest, ghost, 2);
    int *levels = P4EST_ALLOC(int, ghost->ghosts.elem_count);

    p4est_ghost_exchange_data(forest, ghost, levels);
    for (size_t i = 0; i < ghost->ghosts.elem_count; i++) {
        SC_CHECK_ABORT(levels[i] == p4est_quadrant_array_index(&ghost->ghosts, i)->level,
                       "wrong ghost data");
    }
    p4est_ghost_expand(forest, ghost);
    P4EST_FREE(levels);
    p4est_lnodes_destroy(nodes);
    p4est_ghost_destroy(ghost);
}

int main(int argc, char **argv)
{
    int step = 0;

    MPI_Init(&argc, &argv);
    sc_init(MPI_COMM_WORLD, 0, 0, NULL, SC_LP_ERROR);
    p4est_init(NULL, SC_LP_ERROR);

    p4est_connectivity_t *star = p4est_connectivity_new_star(), *saved_star;
    p4est_t *forest =
        p4est_new_ext(MPI_COMM_WORLD, star, 0, 2, 1, sizeof(int), start_quadrant, &step);

    for (; step < STEPS; step++) {
        p4est_refine(forest, 0, is_on_front, start_quadrant);
        p4est_balance(forest, P4EST_CONNECT_FULL, start_quadrant);
        p4est_partition(forest, 1, NULL);
        exchange_ghosts(forest);
    }
    p4est_save("forest.p4est", forest, 1);

    p4est_t *saved = p4est_load("forest.p4est", MPI_COMM_WORLD, sizeof(int), 1, NULL, &saved_star);

    SC_CHECK_ABORT(p4est_is_equal(forest, saved, 1), "the loaded forest differs");
    p4est_destroy(saved);
    p4est_destroy(forest);
    p4est_connectivity_destroy(saved_star);
    p4est_connectivity_destroy(star);
    sc_finalize();
    return MPI_Finalize();
}
