! A filter works out the same weights for every point, in libm. Repair: tabulate them.
! build: gfortran
! expect: CPUBound; weights; smooth|weight
module filters
  implicit none
  integer, parameter :: STEPS = 140, n = 20000, reach = 20
contains
  real(8) function weight(distance, width) ! <weights>
    real(8), intent(in) :: distance, width
    weight = exp(-abs(distance / width)**1.7d0)
  end function ! </weights>

  subroutine smooth(field, width)
    real(8), intent(inout) :: field(n)
    real(8), intent(in) :: width
    real(8) :: old(n), w(-reach:reach)
    integer :: i, k
    old = field
#ifdef REPAIRED
    w = [(weight(dble(k), width), k = -reach, reach)]
#endif
    do i = 1 + reach, n - reach
#ifndef REPAIRED
      do k = -reach, reach ! <weights>
        w(k) = weight(dble(k), width)
      end do ! </weights>
#endif
      field(i) = sum(w * old(i - reach:i + reach)) / sum(w)
    end do
  end subroutine
end module

program seismogram
  use filters
  implicit none
  real(8) :: field(n)
  integer :: i, step
  field = [(sin(0.002d0 * i) + 0.1d0 * cos(1.3d0 * i), i = 1, n)]
  do step = 1, STEPS
    call smooth(field, 4 + 0.01d0 * step)
  end do
  print *, 'result', sum(field**2)
end program
