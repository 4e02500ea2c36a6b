! Hangs. Rank 3 owns a probe point and reduces to itself; the others reduce to rank 0.
program probe_owner
  use mpi_f08
  implicit none
  double precision :: pressure = 1, total
  integer :: rank, root, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  print '(a,i0,a)', 'rank ', rank, ': ready'
  flush (6)
  root = merge(rank, 0, rank == 3)
  call MPI_Reduce(pressure, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, root, MPI_COMM_WORLD)
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Finalize(ierr)
end program
