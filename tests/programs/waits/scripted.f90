! As scripted.c. Build it with -cpp, and -DHEADER for mpif.h or -DF08 for mpi_f08.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program scripted
#if defined F08
  use mpi_f08
#elif !defined HEADER
  use mpi
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: comms(0:255), comm
  HANDLE(MPI_Request) :: requests(4096)
  HANDLE(MPI_Datatype) :: type, gapped
  HANDLE(MPI_Message) :: message
  integer :: made = 0, begun = 0, rank, who, number, peer, tag, count, size, e, found, indexes(4096)
  integer, allocatable :: out(:), in(:)
  logical :: done
  character(len=256) :: word

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  comms(0) = MPI_COMM_WORLD
  allocate (out(2**24), in(2**24))
  call MPI_Type_vector(3, 1, 2, MPI_INTEGER, gapped, e)
  call MPI_Type_commit(gapped, e)
  call get_command_argument(1, word)
  open (10, file=word, action='read')
  do
    read (10, *, iostat=e) who, word, number, peer, tag, count, size
    if (e /= 0) exit
    if (who /= rank) cycle
    comm = comms(number)
    if (peer < 0) peer = MPI_ANY_SOURCE
    if (tag < 0) tag = MPI_ANY_TAG
    type = MPI_DOUBLE_PRECISION
    if (size == 4) type = MPI_INTEGER
    if (size == 12) type = gapped
    if (any(word == [character(10) :: 'split', 'dup', 'inter'])) made = made + 1
    if (any(word == [character(10) :: 'isend', 'issend', 'irecv', 'ssend_init', 'recv_init', 'ibarrier', &
                     'iallreduce', 'null'])) begun = begun + 1
    call act
    if (index(word, '_init') > 0) call MPI_Start(requests(begun), e)
  end do
  print '(a,i0,a)', 'rank ', rank, ' is through'
  flush (6)
  do
    call sleep(1000)
  end do

contains

  subroutine act
    done = .false.
    select case (word)
    case ('split'); call MPI_Comm_split(comm, peer, tag, comms(made), e)
    case ('dup'); call MPI_Comm_dup(comm, comms(made), e)
    case ('inter'); call MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, peer, tag, comms(made), e)
    case ('name')
      write (word, '(a,i0)') 'c', number
      call MPI_Comm_set_name(comm, trim(word), e)
    case ('ready')
      print '(a,i0,a,i0)', 'rank ', rank, ' on here pid ', getpid()
      flush (6)
    case ('finalize'); call MPI_Finalize(e)
    case ('isend'); call MPI_Isend(out, count, type, peer, tag, comm, requests(begun), e)
    case ('issend'); call MPI_Issend(out, count, type, peer, tag, comm, requests(begun), e)
    case ('irecv'); call MPI_Irecv(in, count, type, peer, tag, comm, requests(begun), e)
    case ('ssend_init'); call MPI_Ssend_init(out, count, type, peer, tag, comm, requests(begun), e)
    case ('recv_init'); call MPI_Recv_init(in, count, type, peer, tag, comm, requests(begun), e)
    case ('ibarrier'); call MPI_Ibarrier(comm, requests(begun), e)
    case ('iallreduce'); call MPI_Iallreduce(out, in, count, type, MPI_SUM, comm, requests(begun), e)
    case ('null'); requests(begun) = MPI_REQUEST_NULL
    case ('send'); call MPI_Send(out, count, type, peer, tag, comm, e)
    case ('ssend'); call MPI_Ssend(out, count, type, peer, tag, comm, e)
    case ('recv'); call MPI_Recv(in, count, type, peer, tag, comm, MPI_STATUS_IGNORE, e)
    case ('probe'); call MPI_Probe(peer, tag, comm, MPI_STATUS_IGNORE, e)
    case ('mprobe'); call MPI_Mprobe(peer, tag, comm, message, MPI_STATUS_IGNORE, e)
    case ('sendrecv')
      call MPI_Comm_size(comm, size, e)
      call MPI_Sendrecv(out, count, type, mod(peer + 1, size), tag + 1, in, count, type, peer, tag, comm, &
                        MPI_STATUS_IGNORE, e)
    case ('wait'); call MPI_Wait(requests(begun), MPI_STATUS_IGNORE, e)
    case ('waitall'); call MPI_Waitall(begun, requests, MPI_STATUSES_IGNORE, e)
    case ('waitany'); call MPI_Waitany(begun, requests, found, MPI_STATUS_IGNORE, e)
    case ('waitsome'); call MPI_Waitsome(begun, requests, found, indexes, MPI_STATUSES_IGNORE, e)
    case ('test', 'testall', 'testany', 'iprobe'); call poll
    case ('barrier'); call MPI_Barrier(comm, e)
    case ('bcast'); call MPI_Bcast(in, count, type, peer, comm, e)
    case ('reduce'); call MPI_Reduce(out, in, count, type, MPI_SUM, peer, comm, e)
    case ('allreduce'); call MPI_Allreduce(out, in, count, type, MPI_SUM, comm, e)
    case ('gather'); call MPI_Gather(out, count, type, in, count, type, peer, comm, e)
    case ('scatter'); call MPI_Scatter(out, count, type, in, count, type, peer, comm, e)
    case ('allgather'); call MPI_Allgather(out, count, type, in, count, type, comm, e)
    case ('alltoall'); call MPI_Alltoall(out, count, type, in, count, type, comm, e)
    end select
  end subroutine

  subroutine poll
    interface
      subroutine usleep(microseconds) bind(c)
        use iso_c_binding
        integer(c_int), value :: microseconds
      end subroutine
    end interface
    do while (.not. done)
      select case (word)
      case ('test'); call MPI_Test(requests(begun), done, MPI_STATUS_IGNORE, e)
      case ('testall'); call MPI_Testall(begun, requests, done, MPI_STATUSES_IGNORE, e)
      case ('testany'); call MPI_Testany(begun, requests, found, done, MPI_STATUS_IGNORE, e)
      case default; call MPI_Iprobe(peer, tag, comm, done, MPI_STATUS_IGNORE, e)
      end select
      if (count > 0) call usleep(count)
    end do
  end subroutine
end program
