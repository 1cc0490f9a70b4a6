! A trajectory is flushed after every point. Repair: leave it to the buffer.
! build: gfortran
! expect: TooManySmallIOOps; write; record_point
module lorenz
  implicit none
  integer, parameter :: STEPS = 1600000
contains
  subroutine advance(p)
    real(8), intent(inout) :: p(3)
    integer :: substep
    do substep = 1, 80
      p = p + 1d-5 * [10 * (p(2) - p(1)), p(1) * (28 - p(3)) - p(2), p(1) * p(2) - 8 * p(3) / 3]
    end do
  end subroutine

  subroutine record_point(file, p) ! <write>
    integer, intent(in) :: file
    real(8), intent(in) :: p(3)
    write (file) p
#ifndef REPAIRED
    flush (file)
#endif
  end subroutine ! </write>
end module

program attractor
  use lorenz
  implicit none
  real(8) :: p(3) = 1, height = 0
  integer :: file, step
  open (newunit=file, file='trajectory.bin', access='stream', status='replace')
  do step = 1, STEPS
    call advance(p)
    call record_point(file, p) ! <write/>
    height = height + p(3) / STEPS
  end do
  close (file)
  print *, 'result', height
end program
