//! Real MPI jobs, through `paradyn-fe run`.
