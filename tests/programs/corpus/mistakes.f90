! Mistakes in the use of MPI: `mistakes SCENARIO`. ODD_RANK makes them.
program mistakes
  use mpi
  implicit none
  integer, parameter :: n = 100000
  real(8), save :: east(n), west(n)
  integer :: rank, ranks, odd, error, line, column, left, right, status(MPI_STATUS_SIZE)
  character(len=32) :: scenario, host, word

  call get_command_argument(1, scenario)
  call get_environment_variable('ODD_RANK', word)
  read (word, *) odd
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., line, error)
  call MPI_Comm_set_name(line, 'line', error)
  call MPI_Cart_shift(line, 0, 1, left, right, error)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, column, error)
  call MPI_Comm_set_name(column, 'column', error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call hostnm(host)
  print '(a,i0,3a,i0)', 'rank ', rank, ' on ', trim(host), ' pid ', getpid()
  flush (6)

  select case (scenario)
  case ('exchanged_tag')
    call MPI_Sendrecv(east, 8, MPI_REAL8, right, 11, west, 8, MPI_REAL8, left, merge(12, 11, rank == odd), &
                      line, status, error)
  case ('sends_first')
    call MPI_Send(east, n, MPI_REAL8, right, 1, line, error)
    call MPI_Recv(west, n, MPI_REAL8, left, 1, line, status, error)
  case ('dry_column')
    if (rank /= odd) call MPI_Allreduce(east, west, 1, MPI_REAL8, MPI_SUM, column, error)
  case ('dry_edge')
    if (rank /= odd) call MPI_Send(east, 8, MPI_REAL8, right, 4, line, error)
    call MPI_Recv(west, 8, MPI_REAL8, left, 4, line, status, error)
  end select
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
