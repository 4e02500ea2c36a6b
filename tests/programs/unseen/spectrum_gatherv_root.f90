! Collects uneven slices of a spectrum on the output rank with Gatherv.
! Mistake: the last rank keeps an old default and names itself as root; the rest name rank 0.
program spectrum_gatherv_root
  use mpi_f08
  use iso_fortran_env, only: output_unit
  implicit none
  integer :: rank, nprocs, root, i
  integer, allocatable :: counts(:), displs(:)
  real, allocatable :: slice(:), spectrum(:)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, nprocs)
  allocate (counts(nprocs), displs(nprocs))
  do i = 1, nprocs
    counts(i) = 4 + i
    displs(i) = sum(counts(1:i)) - counts(i)
  end do
  allocate (slice(counts(rank + 1)), spectrum(sum(counts)))
  slice = real(rank)
  root = nprocs - 1
  if (rank < nprocs - 1) root = 0
  call MPI_Barrier(MPI_COMM_WORLD)
  write (output_unit, '(a,i0,a)') 'rank ', rank, ': ready'
  flush (output_unit)
  call MPI_Gatherv(slice, size(slice), MPI_REAL, spectrum, counts, displs, MPI_REAL, root, MPI_COMM_WORLD)
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Finalize()
end program spectrum_gatherv_root
