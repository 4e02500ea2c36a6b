! Healthy. Rank 2 refines its block for a long time, while its neighbour waits on persistent requests.
program persistent_refinement
  use mpi_f08
  implicit none
  double precision, asynchronous :: edge = 0, ghost
  type(MPI_Request) :: halo(2)
  integer(8) :: cell
  integer :: rank, ranks, step, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Recv_init(ghost, 1, MPI_DOUBLE_PRECISION, modulo(rank - 1, ranks), 6, MPI_COMM_WORLD, halo(1))
  call MPI_Send_init(edge, 1, MPI_DOUBLE_PRECISION, modulo(rank + 1, ranks), 6, MPI_COMM_WORLD, halo(2))
  print '(a,i0,a)', 'rank ', rank, ': ready'
  flush (6)
  do step = 1, 20
    if (rank == 2 .and. step == 3) then
      do cell = 1, 10_8**12
        edge = edge + 1d0/cell
      end do
    end if
    call MPI_Startall(2, halo)
    call MPI_Waitall(2, halo, MPI_STATUSES_IGNORE)
  end do
  call MPI_Finalize(ierr)
end program
