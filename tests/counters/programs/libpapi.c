// A libpapi with what no test machine can be relied on to have: derived presets that count without
// hardware, and node-wide components. It is built on the real header, and brings the real libpfm.
#include <papi.h>
#include <stdio.h>
#include <string.h>

enum { CORE, NET, CORETEMP, APPIO, RAPL, COMPONENTS };
static const char *names[] = {"perf_event", "net", "coretemp", "appio", "rapl"};

// A node-wide event reads the number in the file that is called as the end of its name is.
static const struct { const char *name; int component; const char *derived, *postfix; } events[] = {
    {"PAPI_DP_OPS", CORE, "DERIVED_POSTFIX", "N0|4|*|N1|-|"},
    {"PAPI_TOT_INS", CORE, "DERIVED_ADD", ""},
    {"PAPI_SP_OPS", CORE, "DERIVED_POSTFIX", "N0|N1|/|"},
    {"net:::sent", NET},
    {"net:::received", NET},
    {"coretemp:::degrees", CORETEMP},
    {"appio:::READ_BYTES", APPIO},
};
enum { EVENTS = sizeof events / sizeof *events };

static struct { int is_used, is_running, count, events[8]; long long at_start[8]; } sets[8];

static int code_of(int event) {
    return event | (events[event].component == CORE ? PAPI_PRESET_MASK : PAPI_NATIVE_MASK);
}

static long long sensor(int event) {
    long long value = 0;
    FILE *file = fopen(strrchr(events[event].name, ':') + 1, "r");
    if (file) fscanf(file, "%lld", &value), fclose(file);
    return value;
}

static int next(int *code, int how, int component) {
    for (int event = how == PAPI_ENUM_FIRST ? 0 : (*code & 0xff) + 1; event < EVENTS; event++)
        if (events[event].component == component) return *code = code_of(event), PAPI_OK;
    return PAPI_ENOEVNT;
}

int PAPI_library_init(int version) { return version == MAJOR << 24 ? version : PAPI_EINVAL; }
int PAPI_thread_init(unsigned long (*)(void)) { return PAPI_OK; }
int PAPI_register_thread(void) { return PAPI_OK; }
char *PAPI_strerror(int) { return "refused"; }
int PAPI_num_components(void) { return COMPONENTS; }
int PAPI_enum_event(int *code, int how) { return next(code, how, CORE); }
int PAPI_enum_cmp_event(int *code, int how, int component) { return next(code, how, component); }

const PAPI_component_info_t *PAPI_get_component_info(int component) {
    static PAPI_component_info_t all[COMPONENTS] = {[RAPL].disabled_reason = "Can't open fd for cpu0"};
    strcpy(all[component].name, names[component]);
    return &all[component];
}

int PAPI_event_name_to_code(const char *name, int *code) {
    for (int event = 0; event < EVENTS; event++)
        if (!strcmp(name, events[event].name)) return *code = code_of(event), PAPI_OK;
    return PAPI_ENOEVNT;
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info) {
    int event = code & 0xff;
    *info = (PAPI_event_info_t){.component_index = events[event].component, .long_descr = "Made up"};
    strcpy(info->symbol, events[event].name);
    if (events[event].component == CORETEMP) strcpy(info->units, "degrees C");
    if (events[event].component != CORE) return PAPI_OK;
    strcpy(info->derived, events[event].derived);
    strcpy(info->postfix, events[event].postfix);
    strcpy(info->name[info->count++], "perf::PAGE-FAULTS");
    strcpy(info->name[info->count++], "perf::MINOR-FAULTS");
    return PAPI_OK;
}

int PAPI_create_eventset(int *set) {
    for (*set = 0; *set < 8; ++*set)
        if (!sets[*set].is_used) return sets[*set].is_used = 1, PAPI_OK;
    return PAPI_ENOMEM;
}

int PAPI_add_event(int set, int code) {
    if (sets[set].is_running) return PAPI_EISRUN;
    return sets[set].events[sets[set].count++] = code & 0xff, PAPI_OK;
}

// As in the real one, a component runs one set at a time, and counters begin at zero.
int PAPI_start(int set) {
    int component = events[sets[set].events[0]].component;
    for (int other = 0; other < 8; other++)
        if (sets[other].is_running && events[sets[other].events[0]].component == component) return PAPI_EISRUN;
    for (int at = 0; at < sets[set].count; at++)
        sets[set].at_start[at] = component == NET ? sensor(sets[set].events[at]) : 0;
    return sets[set].is_running = 1, PAPI_OK;
}

int PAPI_read(int set, long long *values) {
    for (int at = 0; at < sets[set].count; at++) values[at] = sensor(sets[set].events[at]) - sets[set].at_start[at];
    return sets[set].is_running ? PAPI_OK : PAPI_ENOTRUN;
}

int PAPI_stop(int set, long long *values) { return PAPI_read(set, values), sets[set].is_running = 0; }
int PAPI_cleanup_eventset(int set) { return sets[set].count = 0; }
int PAPI_destroy_eventset(int *set) { return sets[*set].is_used = 0; }
