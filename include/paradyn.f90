! Optional annotations for Paradyn: user regions and phases.
!
! Compile this file with the program. It needs no library and no link flag, and does nothing unless
! the program runs under `paradyn-fe run`. Trailing blanks of a name are dropped.
!
!     use paradyn
!     call paradyn_phase_start("solve")
!     call paradyn_region_begin("halo exchange")
!     ...
!     call paradyn_region_end("halo exchange")
module paradyn
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: paradyn_region_begin, paradyn_region_end, paradyn_phase_start

  interface
    ! The C library's a64l, which turns the text below into 0. The tool answers with a procedure.
    function greet(text) bind(c, name="a64l")
      import :: c_char, c_long
      character(kind=c_char), intent(in) :: text(*)
      integer(c_long) :: greet
    end function greet
  end interface

  abstract interface
    subroutine hook_type(what, name, length) bind(c)
      import :: c_char, c_int, c_size_t
      integer(c_int), value :: what
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine hook_type
  end interface

contains

  ! Begins /Region/User/NAME in the calling thread. Regions nest, also with OpenMP's.
  recursive subroutine paradyn_region_begin(name)
    character(len=*), intent(in) :: name
    call annotate(0_c_int, name)
  end subroutine paradyn_region_begin

  ! Ends the calling thread's innermost region of that name, and any left open within it.
  recursive subroutine paradyn_region_end(name)
    character(len=*), intent(in) :: name
    call annotate(1_c_int, name)
  end subroutine paradyn_region_end

  ! Ends the run's current phase, and starts one called NAME.
  recursive subroutine paradyn_phase_start(name)
    character(len=*), intent(in) :: name
    call annotate(2_c_int, name)
  end subroutine paradyn_phase_start

  ! It asks each time, so that threads share no variable.
  recursive subroutine annotate(what, name)
    integer(c_int), intent(in) :: what
    character(len=*), intent(in) :: name
    procedure(hook_type), pointer :: hook
    integer(c_intptr_t) :: answer
    answer = greet(c_char_"?paradyn 1" // c_null_char)
    if (answer == 0) return
    call c_f_procpointer(transfer(answer, c_null_funptr), hook)
    call hook(what, name, int(len_trim(name), c_size_t))
  end subroutine annotate

end module paradyn
