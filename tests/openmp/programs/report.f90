! What report.h is to the C programs.
module report
  use iso_c_binding, only: c_int
  use omp_lib, only: now => omp_get_wtime
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      import :: c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
contains
  subroutine nap(seconds)
    double precision, intent(in) :: seconds
    call usleep(int(seconds * 1d6, c_int))
  end subroutine

  subroutine tell(name, figure)
    character(*), intent(in) :: name
    double precision, intent(in) :: figure
    print '(a, 1x, f20.9)', name, figure
  end subroutine
end module
