! Both ranks send before they receive, in a module's procedure. With an argument, they use MPI_Sendrecv.
module halo
  use mpi_f08
  implicit none
contains
  subroutine exchange(peer)
    integer, intent(in) :: peer
    integer :: mine = 1, theirs

    if (command_argument_count() > 0) then
      call MPI_Sendrecv(mine, 1, MPI_INTEGER, peer, 0, theirs, 1, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, &
                        MPI_STATUS_IGNORE)
    else
      call MPI_Send(mine, 1, MPI_INTEGER, peer, 0, MPI_COMM_WORLD)
      call MPI_Recv(theirs, 1, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    end if
  end subroutine
end module

program fortran_assumes
  use halo
  implicit none
  integer :: rank

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call exchange(1 - rank)
  call MPI_Finalize()
end program
