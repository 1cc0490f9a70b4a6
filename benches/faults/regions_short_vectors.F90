! A helper opens a region for a vector of 24 numbers. Repair: leave short vectors to one thread.
! build: gfortran -fopenmp
! expect: TooSmallRegions; region; axpy
module vectors
  implicit none
contains
  subroutine axpy(n, a, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: a, x(n)
    real(8), intent(inout) :: y(n)
    integer :: i
#ifdef REPAIRED
    if (n < 10000) then
      y = y + a * x
      return
    end if
#endif
    !$omp parallel do ! <region>
    do i = 1, n
      y(i) = y(i) + a * x(i)
    end do
    !$omp end parallel do ! </region>
  end subroutine
end module

program pendulums
  use vectors
  implicit none
  integer, parameter :: STEPS = 700000, n = 24
  real(8) :: angle(n), speed(n)
  integer :: i, step
  angle = [(0.05d0 * i, i = 1, n)]
  speed = 0
  do step = 1, STEPS
    call axpy(n, -1d-4, sin(angle), speed)
    call axpy(n, 1d-4, speed, angle)
  end do
  print *, 'result', sum(speed**2 / 2 - cos(angle))
end program
