! Hangs. Rank 3 takes one off a rank number that already counts from 0, and receives from rank 1 instead of 2.
program counted_from_one
  implicit none
  include 'mpif.h'
  integer, parameter :: donor = 2
  double precision :: inflow(20) = 0
  integer :: rank, ierr, status(MPI_STATUS_SIZE)

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  print '(a,i0,a)', 'rank ', rank, ': ready'
  flush (6)
  if (rank == donor) call MPI_Send(inflow, 20, MPI_DOUBLE_PRECISION, 3, 17, MPI_COMM_WORLD, ierr)
  if (rank == 3) call MPI_Recv(inflow, 20, MPI_DOUBLE_PRECISION, donor - 1, 17, MPI_COMM_WORLD, status, ierr)
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
end program
