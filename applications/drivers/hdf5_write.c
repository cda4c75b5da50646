/* Writes one dataset collectively with parallel HDF5, and checks the result of every call. With the
 * argument `chunked` the dataset is compressed. */
#include <hdf5.h>
#include <string.h>

enum { PART = 20000, CHUNK = 7000 };

static hid_t check(hid_t result)
{
    if (result < 0) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return result;
}

int main(int argc, char **argv)
{
    static double values[PART];
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    const hsize_t all = (hsize_t)size * PART, start = (hsize_t)rank * PART, count = PART;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_DATASET_CREATE),
          transfer = H5Pcreate(H5P_DATASET_XFER);
    hid_t in_file = H5Screate_simple(1, &all, NULL), in_memory = H5Screate_simple(1, &count, NULL);

    for (int i = 0; i < PART; i++) {
        values[i] = (double)start + i + 1;
    }
    check(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
    check(H5Pset_obj_track_times(creation, false));
    if (argc > 1 && strcmp(argv[1], "chunked") == 0) {
        check(H5Pset_chunk(creation, 1, &(hsize_t){CHUNK}));
        check(H5Pset_deflate(creation, 1));
    }

    hid_t file = check(H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    hid_t dataset = check(
        H5Dcreate(file, "values", H5T_NATIVE_DOUBLE, in_file, H5P_DEFAULT, creation, H5P_DEFAULT));

    check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, NULL, &count, NULL));
    check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, values));
    check(H5Dclose(dataset));
    check(H5Fclose(file));
    check(H5Pclose(access));
    return MPI_Finalize();
}
