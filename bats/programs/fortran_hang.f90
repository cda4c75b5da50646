! Rank 1 waits for tag 8 and rank 0 sends tag 7. With an argument, the tags agree.
program fortran_hang
  use mpi
  implicit none
  integer :: rank, error, value = 0

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 0) call MPI_Send(value, 1, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, error)
  if (rank == 1) call MPI_Recv(value, 1, MPI_INTEGER, 0, 8 - command_argument_count(), &
                               MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
