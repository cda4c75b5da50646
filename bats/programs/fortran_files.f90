! Appends to a unit that it never closes, and prints its processor time.
program fortran_files
  use mpi
  implicit none
  integer :: rank, error
  real :: before, after

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call cpu_time(before)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call cpu_time(after)
  if (rank == 0) then
    open (20, file='log', position='append')
    write (20, *) 'more'
    print '(a, f6.1)', 'ranks met after', after - before
  end if
  call MPI_Finalize(error)
end program
