/* A reference tool for libomp: one event in each OMPT callback of regions, waits and tasks. */
#include "event.h"
#include <omp-tools.h>

static void callback(void) { event(); }

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
    static const ompt_callbacks_t events[] = {
        ompt_callback_parallel_begin, ompt_callback_parallel_end,     ompt_callback_implicit_task,
        ompt_callback_sync_region,    ompt_callback_sync_region_wait, ompt_callback_task_create,
        ompt_callback_task_schedule,
    };
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    for (unsigned i = 0; i < sizeof events / sizeof *events; i++) set(events[i], callback);
    return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize};
    return &tool;
}
