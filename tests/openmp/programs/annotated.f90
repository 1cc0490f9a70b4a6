! The phases and regions of annotated.c.
program annotated
  use omp_lib, only: omp_get_thread_num
  use paradyn
  use report
  implicit none
  double precision :: setup, start, inner
  integer :: pass

  call paradyn_phase_start('setup')
  setup = now()
  call nap(0.3d0)
  call paradyn_phase_start('solve')
  call tell('setup', now() - setup)
  call nap(0.3d0)

  start = now()
  call paradyn_region_begin('time step')
  do pass = 1, 3
    call nap(0.05d0)
    inner = now()
    call paradyn_region_begin('halo')
    !$omp parallel num_threads(2)
    call nap(omp_get_thread_num() * 0.1d0)
    !$omp end parallel
    call paradyn_region_end('halo')
    call tell('halo', now() - inner)
  end do
  call paradyn_region_end('time step')
  call tell('step', now() - start)
end program
