! Very uneven work on a dynamic schedule, with a brief critical section and a buffered log.
! build: gfortran -fopenmp
module spectra
  implicit none
  integer, parameter :: STEPS = 200, lines = 600
contains
  real(8) function opacity(line, heat)
    integer, intent(in) :: line
    real(8), intent(in) :: heat
    integer :: level
    opacity = 0
    do level = 1, 20 * line
      opacity = opacity + exp(-1d-3 * level / heat) / level
    end do
  end function
end module

program star
  use spectra
  implicit none
  real(8) :: total = 0, part
  integer :: file, step, line
  open (newunit=file, file='opacity.log', status='replace')
  do step = 1, STEPS
    !$omp parallel do schedule(dynamic) private(part)
    do line = lines, 1, -1
      part = opacity(line, 1 + 0.1d0 * step)
      !$omp critical
      total = total + part
      !$omp end critical
    end do
    write (file, *) step, total
  end do
  close (file)
  print *, 'result', total
end program
