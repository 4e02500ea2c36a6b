! Heat flow along a ring of ranks, with OpenMP threads and a communicator for each half: `heat SCENARIO GUILTY_RANK`.
program heat
    use mpi
    use omp_lib
    implicit none
    integer, parameter :: cells = 200000, faulty_step = 3
    real(8), allocatable :: old(:), new(:)
    real(8) :: total
    integer :: rank, ranks, half, guilty, provided, error, step
    integer(omp_lock_kind) :: tally_lock
    character(32) :: scenario, word
    logical :: goes_wrong

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    call MPI_Comm_split(MPI_COMM_WORLD, 2 * rank / ranks, rank, half, error)
    call get_command_argument(1, scenario)
    call get_command_argument(2, word)
    read (word, *) guilty
    call omp_init_lock(tally_lock)
    allocate (old(0:cells + 1), new(cells))
    call random_number(old)

    do step = 1, huge(step) - 1
        goes_wrong = rank == guilty .and. step == faulty_step
        if (step == faulty_step) then
            print '(a)', 'in phase'
            flush (6)
        end if
        call exchange_halos()
        call relax()
        if (goes_wrong .and. scenario == 'serial_output') call write_history()
        if (.not. (goes_wrong .and. scenario == 'skipped_sum')) then
            call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, half, error)
        end if
        call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, error)
    end do
    call MPI_Finalize(error)

contains

    subroutine exchange_halos()
        integer :: left, right, source, requests(4)
        left = modulo(rank - 1, ranks)
        right = modulo(rank + 1, ranks)
        source = left
        if (goes_wrong .and. scenario == 'wrong_neighbour') source = modulo(rank - 2, ranks)
        call MPI_Irecv(old(0), 1, MPI_DOUBLE_PRECISION, source, 1, MPI_COMM_WORLD, requests(1), error)
        call MPI_Irecv(old(cells + 1), 1, MPI_DOUBLE_PRECISION, right, 2, MPI_COMM_WORLD, requests(2), error)
        call MPI_Isend(old(cells), 1, MPI_DOUBLE_PRECISION, right, 1, MPI_COMM_WORLD, requests(3), error)
        call MPI_Isend(old(1), 1, MPI_DOUBLE_PRECISION, left, 2, MPI_COMM_WORLD, requests(4), error)
        call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE, error)
    end subroutine

    subroutine relax()
        integer :: i
        real(8) :: part
        total = 0
        !$omp parallel private(part)
        part = 0
        !$omp do
        do i = 1, cells
            new(i) = (old(i - 1) + 2 * old(i) + old(i + 1)) / 4
            part = part + new(i)
        end do
        call omp_set_lock(tally_lock)
        total = total + part
        if (.not. (goes_wrong .and. scenario == 'kept_lock')) call omp_unset_lock(tally_lock)
        !$omp end parallel
        old(1:cells) = new
    end subroutine

    ! Takes longer than the job is watched.
    subroutine write_history()
        integer :: unit, frame
        do frame = 1, 100000
            open (newunit=unit, file='history.txt', status='replace')
            write (unit, '(5es16.8)') new * frame
            close (unit)
        end do
    end subroutine
end program
