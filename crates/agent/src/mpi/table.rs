//! The functions that are wrapped.
//!
//! A group has a kind, a role and the C parameters, and then each function's name in C and in
//! Fortran, with any further parameters. Those that [`super::signature`] knows by name say where a
//! call's peers, sizes and requests are. A call that makes a request never counts as waiting.

use paradyn_shm::Kind::{MpiLocal, MpiSetup, MpiWait};

use super::signature::Call;
use super::signature::Role::*;
use super::volume::Shape::*;

macro_rules! table {
    ($($kind:ident $role:expr, $common:literal { $($c:ident $fortran:ident $($more:literal)?),* })*) => {
        /// In the order of their entry points.
        pub static CALLS: [Call; COUNT] = [$($(
            Call::new(stringify!($c), $kind, $role, concat!($common $(, " ", $more)?)),
        )*)*];
        pub const COUNT: usize = [$($(stringify!($c),)*)*].len();

        entry_points!($($($c $fortran)*)*);
    };
}

table! {
    MpiSetup Init, "argc argv" { Init init, Init_thread init_thread "required provided" }
    MpiSetup Finalize, "" { Finalize finalize }
    MpiSetup Unmeasured, "comm errhandler" { Comm_set_errhandler comm_set_errhandler }

    MpiWait Point, "buf sendcount sendtype dest tag comm" {
        Send send, Ssend ssend, Rsend rsend,
        Isend isend "request", Issend issend "request", Irsend irsend "request",
        Send_init send_init "request", Ssend_init ssend_init "request", Rsend_init rsend_init "request"
    }
    MpiLocal Point, "buf sendcount sendtype dest tag comm" {
        Bsend bsend, Ibsend ibsend "request", Bsend_init bsend_init "request"
    }
    MpiWait Point, "buf recvcount recvtype source tag comm" {
        Recv recv "status", Irecv irecv "request", Recv_init recv_init "request"
    }
    MpiWait Point, "buf recvcount recvtype message" { Mrecv mrecv "status", Imrecv imrecv "request" }
    MpiWait Point, "sendbuf sendcount sendtype dest sendtag recvbuf recvcount recvtype source recvtag comm" {
        Sendrecv sendrecv "status", Isendrecv isendrecv "request"
    }
    MpiWait Point, "buf count datatype dest sendtag source recvtag comm" {
        Sendrecv_replace sendrecv_replace "status", Isendrecv_replace isendrecv_replace "request"
    }
    MpiLocal Point, "buf partitions sendcount sendtype dest tag comm info request" { Psend_init psend_init }
    MpiLocal Point, "buf partitions recvcount recvtype source tag comm info request" { Precv_init precv_init }
    MpiWait Probe, "source tag comm" {
        Probe probe "status", Iprobe iprobe "flag status",
        Mprobe mprobe "message status", Improbe improbe "flag message status"
    }

    MpiWait Complete, "requests" { Wait wait "status", Test test "flag status" }
    MpiWait Complete, "length requests" {
        Waitall waitall "statuses", Testall testall "flag statuses",
        Waitany waitany "index status", Testany testany "index flag status",
        Waitsome waitsome "outcount indices statuses", Testsome testsome "outcount indices statuses"
    }
    MpiLocal Start, "" { Start start "requests", Startall startall "length requests" }
    MpiLocal FreeRequest, "requests" { Request_free request_free }
    MpiLocal Plain, "pending" { Cancel cancel }
    MpiLocal Plain, "" {
        Pready pready "partition pending", Pready_range pready_range "low high pending",
        Pready_list pready_list "number list pending"
    }
    MpiWait Plain, "pending" {
        Parrived parrived "partition flag", Request_get_status request_get_status "flag status"
    }
    MpiWait Plain, "buffer size" { Buffer_detach buffer_detach }

    MpiWait Plain, "comm" { Barrier barrier, Ibarrier ibarrier "request", Barrier_init barrier_init "info request" }
    MpiWait Collective(Broadcast), "buffer count datatype root comm" {
        Bcast bcast, Ibcast ibcast "request", Bcast_init bcast_init "info request"
    }
    MpiWait Collective(Reduce), "sendbuf recvbuf count datatype op root comm" {
        Reduce reduce, Ireduce ireduce "request", Reduce_init reduce_init "info request"
    }
    MpiWait Collective(AllReduce), "sendbuf recvbuf count datatype op comm" {
        Allreduce allreduce, Iallreduce iallreduce "request", Allreduce_init allreduce_init "info request",
        Scan scan, Iscan iscan "request", Scan_init scan_init "info request",
        Exscan exscan, Iexscan iexscan "request", Exscan_init exscan_init "info request"
    }
    MpiWait Collective(ReduceScatter), "sendbuf recvbuf recvcounts recvtype op comm" {
        Reduce_scatter reduce_scatter, Ireduce_scatter ireduce_scatter "request",
        Reduce_scatter_init reduce_scatter_init "info request"
    }
    MpiWait Collective(ReduceScatter), "sendbuf recvbuf recvcount recvtype op comm" {
        Reduce_scatter_block reduce_scatter_block, Ireduce_scatter_block ireduce_scatter_block "request",
        Reduce_scatter_block_init reduce_scatter_block_init "info request"
    }
    MpiWait Collective(Gather), "sendbuf sendcount sendtype recvbuf recvcount recvtype root comm" {
        Gather gather, Igather igather "request", Gather_init gather_init "info request"
    }
    MpiWait Collective(Gather), "sendbuf sendcount sendtype recvbuf recvcounts displs recvtype root comm" {
        Gatherv gatherv, Igatherv igatherv "request", Gatherv_init gatherv_init "info request"
    }
    MpiWait Collective(Scatter), "sendbuf sendcount sendtype recvbuf recvcount recvtype root comm" {
        Scatter scatter, Iscatter iscatter "request", Scatter_init scatter_init "info request"
    }
    MpiWait Collective(Scatter), "sendbuf sendcounts displs sendtype recvbuf recvcount recvtype root comm" {
        Scatterv scatterv, Iscatterv iscatterv "request", Scatterv_init scatterv_init "info request"
    }
    MpiWait Collective(AllGather), "sendbuf sendcount sendtype recvbuf recvcount recvtype comm" {
        Allgather allgather, Iallgather iallgather "request", Allgather_init allgather_init "info request",
        Neighbor_allgather neighbor_allgather, Ineighbor_allgather ineighbor_allgather "request",
        Neighbor_allgather_init neighbor_allgather_init "info request"
    }
    MpiWait Collective(AllGather), "sendbuf sendcount sendtype recvbuf recvcounts displs recvtype comm" {
        Allgatherv allgatherv, Iallgatherv iallgatherv "request", Allgatherv_init allgatherv_init "info request",
        Neighbor_allgatherv neighbor_allgatherv, Ineighbor_allgatherv ineighbor_allgatherv "request",
        Neighbor_allgatherv_init neighbor_allgatherv_init "info request"
    }
    MpiWait Collective(AllToAll), "sendbuf sendcount sendtype recvbuf recvcount recvtype comm" {
        Alltoall alltoall, Ialltoall ialltoall "request", Alltoall_init alltoall_init "info request",
        Neighbor_alltoall neighbor_alltoall, Ineighbor_alltoall ineighbor_alltoall "request",
        Neighbor_alltoall_init neighbor_alltoall_init "info request"
    }
    MpiWait Collective(AllToAll), "sendbuf sendcounts sdispls sendtype recvbuf recvcounts rdispls recvtype comm" {
        Alltoallv alltoallv, Ialltoallv ialltoallv "request", Alltoallv_init alltoallv_init "info request",
        Neighbor_alltoallv neighbor_alltoallv, Ineighbor_alltoallv ineighbor_alltoallv "request",
        Neighbor_alltoallv_init neighbor_alltoallv_init "info request"
    }
    MpiWait Collective(AllToAll), "sendbuf sendcounts sdispls sendtypes recvbuf recvcounts rdispls recvtypes comm" {
        Alltoallw alltoallw, Ialltoallw ialltoallw "request", Alltoallw_init alltoallw_init "info request",
        Neighbor_alltoallw neighbor_alltoallw, Ineighbor_alltoallw ineighbor_alltoallw "request",
        Neighbor_alltoallw_init neighbor_alltoallw_init "info request"
    }

    MpiWait Plain, "comm" {
        Comm_dup comm_dup "newcomm", Comm_dup_with_info comm_dup_with_info "info newcomm",
        Comm_idup comm_idup "newcomm request", Comm_idup_with_info comm_idup_with_info "info newcomm request",
        Comm_create comm_create "group newcomm", Comm_create_group comm_create_group "group tag newcomm",
        Comm_split comm_split "color key newcomm", Comm_split_type comm_split_type "type key info newcomm",
        Cart_create cart_create "ndims dims periods reorder newcomm", Cart_sub cart_sub "dims newcomm",
        Graph_create graph_create "nnodes ends edges reorder newcomm",
        Dist_graph_create dist_graph_create "n sources degrees destinations weights info reorder newcomm",
        Dist_graph_create_adjacent dist_graph_create_adjacent "in sources weights out destinations weights info reorder newcomm",
        Intercomm_create intercomm_create "leader peers leader tag newcomm",
        Intercomm_merge intercomm_merge "high newcomm"
    }
    MpiWait Plain, "" {
        Comm_create_from_group comm_create_from_group "group tag info errhandler newcomm",
        Comm_spawn comm_spawn "command argv maxprocs info root comm newcomm errcodes",
        Comm_spawn_multiple comm_spawn_multiple "n commands argvs maxprocs infos root comm newcomm errcodes",
        Comm_accept comm_accept "port info root comm newcomm",
        Comm_connect comm_connect "port info root comm newcomm"
    }
    MpiLocal Rename, "comm name" { Comm_set_name comm_set_name }
    MpiWait Free, "" { Comm_free comm_free "comm", Comm_disconnect comm_disconnect "comm", Win_free win_free "win" }

    MpiWait Plain, "" {
        Win_create win_create "base size unit info comm newwin",
        Win_create_dynamic win_create_dynamic "info comm newwin",
        Win_allocate win_allocate "size unit info comm base newwin",
        Win_allocate_shared win_allocate_shared "size unit info comm base newwin",
        Win_fence win_fence "assert win", Win_post win_post "group assert win",
        Win_start win_start "group assert win", Win_complete win_complete "win",
        Win_wait win_wait "win", Win_test win_test "win flag",
        Win_lock win_lock "type rank assert win", Win_unlock win_unlock "rank win",
        Win_lock_all win_lock_all "assert win", Win_unlock_all win_unlock_all "win",
        Win_flush win_flush "rank win", Win_flush_all win_flush_all "win",
        Win_flush_local win_flush_local "rank win", Win_flush_local_all win_flush_local_all "win"
    }
    MpiLocal Plain, "win" { Win_sync win_sync }
    MpiLocal Remote, "buf sendcount sendtype dest disp targetcount targettype" {
        Put put "win", Rput rput "win request",
        Accumulate accumulate "op win", Raccumulate raccumulate "op win request"
    }
    MpiLocal Remote, "buf recvcount recvtype dest disp targetcount targettype win" { Get get, Rget rget "request" }
    MpiLocal Remote, "buf sendcount sendtype result recvcount recvtype dest disp targetcount targettype op win" {
        Get_accumulate get_accumulate, Rget_accumulate rget_accumulate "request"
    }
    MpiLocal Remote, "buf" {
        Fetch_and_op fetch_and_op "result datatype dest disp op win",
        Compare_and_swap compare_and_swap "compare result datatype dest disp win"
    }

    MpiLocal Plain, "" {
        File_open file_open "comm name mode info newfile", File_delete file_delete "name info"
    }
    MpiLocal Free, "file" { File_close file_close }
    MpiLocal Plain, "file" {
        File_set_view file_set_view "disp etype filetype representation info",
        File_set_size file_set_size "size", File_preallocate file_preallocate "size",
        File_set_info file_set_info "info", File_set_atomicity file_set_atomicity "atomic",
        File_sync file_sync, File_seek_shared file_seek_shared "offset whence",
        File_read_all_end file_read_all_end "buf status", File_write_all_end file_write_all_end "buf status",
        File_read_at_all_end file_read_at_all_end "buf status",
        File_write_at_all_end file_write_at_all_end "buf status",
        File_read_ordered_end file_read_ordered_end "buf status",
        File_write_ordered_end file_write_ordered_end "buf status"
    }
    MpiLocal Plain, "file buf count datatype" {
        File_read file_read "status", File_write file_write "status",
        File_read_all file_read_all "status", File_write_all file_write_all "status",
        File_read_shared file_read_shared "status", File_write_shared file_write_shared "status",
        File_read_ordered file_read_ordered "status", File_write_ordered file_write_ordered "status",
        File_iread file_iread "request", File_iwrite file_iwrite "request",
        File_iread_all file_iread_all "request", File_iwrite_all file_iwrite_all "request",
        File_iread_shared file_iread_shared "request", File_iwrite_shared file_iwrite_shared "request",
        File_read_all_begin file_read_all_begin, File_write_all_begin file_write_all_begin,
        File_read_ordered_begin file_read_ordered_begin, File_write_ordered_begin file_write_ordered_begin
    }
    MpiLocal Plain, "file offset buf count datatype" {
        File_read_at file_read_at "status", File_write_at file_write_at "status",
        File_read_at_all file_read_at_all "status", File_write_at_all file_write_at_all "status",
        File_iread_at file_iread_at "request", File_iwrite_at file_iwrite_at "request",
        File_iread_at_all file_iread_at_all "request", File_iwrite_at_all file_iwrite_at_all "request",
        File_read_at_all_begin file_read_at_all_begin, File_write_at_all_begin file_write_at_all_begin
    }
}

/// The place of the function called `name` in the table.
pub const fn position(name: &str) -> usize {
    let mut index = 0;
    while !CALLS[index].is_called(name) {
        index += 1;
    }
    index
}

#[cfg(test)]
mod tests;
