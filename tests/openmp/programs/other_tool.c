/* Somebody else's OMPT tool. It says so on stderr when the runtime starts it. */
#include <omp-tools.h>
#include <stdio.h>

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
    fputs("the other tool runs\n", stderr);
    return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    return &tool;
}
