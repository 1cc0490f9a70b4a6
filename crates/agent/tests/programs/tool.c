/* Another OMPT tool, which says that it has been started. */
#include "scenes.h"
#include <omp-tools.h>

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
    say("tool", 1);
    return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize};
    return &tool;
}
