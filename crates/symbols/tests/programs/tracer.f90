module tracer
  private
  public advect
  integer, volatile :: sink
  interface
    subroutine halt() bind(c, name="stop")
    end subroutine
  end interface
contains
  subroutine flux()
    call halt() ! @flux
    sink = 1
  end subroutine

  subroutine advect()
    call flux() ! @advect
    sink = 2
  end subroutine
end module

subroutine step()
  use tracer
  !$omp parallel num_threads(1)
  call advect()
  print *, "region"
  !$omp end parallel
  print *, "step"
end subroutine

program ocean
  call step()
  print *, "done"
end program
