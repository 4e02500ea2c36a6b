! Healthy. Rank 0 diagonalises a small Hamiltonian at each k-point while the others wait for the bands.
program serial_eigensolve
  use mpi
  implicit none
  integer, parameter :: n = 200
  double precision :: bands(1000)
  integer :: rank, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  print '(a,i0,a)', 'rank ', rank, ': band structure'
  flush (6)
  if (rank == 0) call solve_bands()
  call MPI_Bcast(bands, size(bands), MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)

contains

  subroutine solve_bands()
    double precision, allocatable :: h(:, :)
    double precision :: v(n), now
    integer :: k, i, j, sweep

    allocate (h(n, n))
    k = 0
    now = 0
    do while (now < 600)
      k = k + 1
      do j = 1, n
        do i = 1, n
          h(i, j) = cos(1d-3*k*(i - j))/(1 + abs(i - j))
        end do
      end do
      v = 1
      do sweep = 1, 20000
        v = matmul(h, v)
        v = v/norm2(v)
      end do
      bands(mod(k, size(bands)) + 1) = dot_product(v, matmul(h, v))
      call cpu_time(now)
    end do
  end subroutine
end program
