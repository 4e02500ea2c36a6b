! Hangs. Every rank sends before it receives, which works until refinement takes the halo past the eager limit.
program growing_halo
  use mpi
  implicit none
  double precision, allocatable :: edge(:), ghost(:)
  integer :: rank, ranks, level, n, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  do level = 1, 3
    n = 64**level
    allocate (edge(n), ghost(n), source=1d0)
    print '(a,i0,a,i0)', 'rank ', rank, ': level ', level
    flush (6)
    call MPI_Send(edge, n, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 0, MPI_COMM_WORLD, ierr)
    call MPI_Recv(ghost, n, MPI_DOUBLE_PRECISION, mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, &
                  MPI_STATUS_IGNORE, ierr)
    deallocate (edge, ghost)
  end do
  call MPI_Finalize(ierr)
end program
