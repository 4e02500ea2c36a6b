! Gives global numbers to newly refined mesh nodes with a prefix sum.
! Mistake: rank 3 made no new nodes and skips MPI_Scan, going straight on to the barrier.
program node_numbering_scan
  use mpi
  use iso_fortran_env, only: output_unit
  implicit none
  integer :: rank, ierr, fresh, upto, i
  integer, allocatable :: ids(:)
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  fresh = 12*abs(rank - 3)
  allocate (ids(fresh))
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  write (output_unit, '(a,i0,a)') 'rank ', rank, ': ready'
  flush (output_unit)
  if (fresh > 0) then
    call MPI_Scan(fresh, upto, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    do i = 1, fresh
      ids(i) = upto - fresh + i
    end do
  end if
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  deallocate (ids)
  call MPI_Finalize(ierr)
end program node_numbering_scan
