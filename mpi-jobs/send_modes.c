/* Every send mode, blocking and not, and a type with gaps. */
#include "ring.h"

enum { LARGE = 40000, MODES = 4, STRIDE = 2 };

static void send_in_mode(int mode, int blocks, const void *data, int size, int peer)
{
    static int (*const blocking[MODES])(const void *, int, MPI_Datatype, int, int,
                                        MPI_Comm) = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    static int (*const starting[MODES])(const void *, int, MPI_Datatype, int, int, MPI_Comm,
                                        MPI_Request *) = {MPI_Isend, MPI_Issend, MPI_Ibsend,
                                                          MPI_Irsend};
    MPI_Request request;

    if (blocks) {
        blocking[mode](data, size, MPI_BYTE, peer, mode, MPI_COMM_WORLD);
    } else {
        starting[mode](data, size, MPI_BYTE, peer, mode, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void exchange_strided(const ring_t *ring, unsigned char *out, unsigned char *in)
{
    uint32_t key = pattern_key(ring->left, ring->turn, -1);
    MPI_Datatype every_other;

    MPI_Type_vector(LARGE / STRIDE, 1, STRIDE, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    fill_for_right(ring, out, LARGE, -1);
    MPI_Sendrecv(out, 1, every_other, ring->right, MODES, in, LARGE / STRIDE, MPI_BYTE, ring->left,
                 MODES, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < LARGE / STRIDE; i++) {
        expect_equal(in[i], pattern_byte(key, i * STRIDE), "a byte of the strided message");
    }
    MPI_Type_free(&every_other);
}

static void exchange(const ring_t *ring)
{
    int room = 4 * (LARGE + MPI_BSEND_OVERHEAD);
    unsigned char *out = buffer_create(LARGE), *in = buffer_create(LARGE);
    void *attached = buffer_create((size_t)room);

    MPI_Buffer_attach(attached, room);
    for (int step = 0; step < 4 * MODES; step++) {
        int mode = step % MODES, size = step / MODES % 2 ? LARGE : 24;
        MPI_Request receive;

        MPI_Irecv(in, size, MPI_BYTE, ring->left, mode, MPI_COMM_WORLD, &receive);
        MPI_Barrier(MPI_COMM_WORLD); /* a ready send needs its receive posted */
        fill_for_right(ring, out, size, step);
        send_in_mode(mode, step < 2 * MODES, out, size, ring->right);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        check_from_left(ring, in, size, step, "a message");
    }
    exchange_strided(ring, out, in);
    MPI_Buffer_detach(&attached, &room);
    free(attached);
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exchange);
}
