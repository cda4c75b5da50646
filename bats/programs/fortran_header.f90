! It uses mpif.h, which any gfortran can read, whichever built the library. The argument picks a bug:
! `tags` hangs, `sends` relies on buffering, and `reads` uses a receive's buffer before the wait.
program fortran_header
  implicit none
  include 'mpif.h'
  integer :: rank, peer, error, request, mine = 1
  integer, volatile :: theirs = 1
  character(8) :: bug

  call get_command_argument(1, bug)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  peer = 1 - rank
  if (bug == 'sends') call MPI_Send(mine, 1, MPI_INTEGER, peer, 7, MPI_COMM_WORLD, error)
  call MPI_Irecv(theirs, 1, MPI_INTEGER, peer, merge(8, 7, bug == 'tags'), MPI_COMM_WORLD, request, error)
  if (bug /= 'sends') call MPI_Send(mine, 1, MPI_INTEGER, peer, 7, MPI_COMM_WORLD, error)
  if (bug == 'reads' .and. theirs /= 1) error stop
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  if (theirs /= 1) error stop
  call MPI_Finalize(error)
end program
