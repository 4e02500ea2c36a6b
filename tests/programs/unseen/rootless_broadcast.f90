! Hangs. In a broadcast over an intercommunicator, rank 0 passes MPI_PROC_NULL where MPI_ROOT is due.
program rootless_broadcast
  use mpi
  implicit none
  integer :: rank, model, coupler, ierr, calendar(3) = 0

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_split(MPI_COMM_WORLD, rank/2, rank, model, ierr)
  call MPI_Intercomm_create(model, 0, MPI_COMM_WORLD, merge(2, 0, rank < 2), 99, coupler, ierr)
  print '(a,i0,a)', 'rank ', rank, ': ready'
  flush (6)
  call MPI_Bcast(calendar, 3, MPI_INTEGER, merge(MPI_PROC_NULL, 0, rank < 2), coupler, ierr)
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
end program
