module grids
  implicit none
  type patch
    integer :: id
    real, allocatable :: cells(:)
  end type
contains
  subroutine relax(section, n, fixed, sized, title, weight)
    real(8), intent(in) :: section(:, :)
    integer, intent(in) :: n, fixed(n), sized(*)
    character(*), intent(in) :: title
    real, optional, intent(in) :: weight
    print '(a)', 'ready'
    flush (6)
    call sleep(1000)
    print *, section, fixed, sized(1), title, present(weight)
  end subroutine
end module

program arrays
  use grids
  implicit none
  real(8), allocatable :: field(:, :), spare(:)
  integer, pointer :: loose(:) => null()
  character(:), allocatable :: path
  character(12) :: name = 'heat'
  logical :: done = .true.
  complex :: wave = (1.5, -2.0)
  integer :: i, j, counts(3) = [4, 5, 6]
  type(patch) :: piece
  allocate (field(0:3, 3))
  field = reshape([((10*j + i, i=0, 3), j=1, 3)], [4, 3])
  path = 'out/run.h5'
  piece%id = 9
  piece%cells = [0.5, 1.5]
  call relax(field(3:0:-2, 2:3), 2, counts, counts(3:), 'first ')
  print *, field, path, name, done, wave, piece%cells, allocated(spare), associated(loose)
end program
