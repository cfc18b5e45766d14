#include "scripting/scripting.h"

#include "engine/registry/info.h"
#include "scripting/functions.h"
#include "scripting/run/watchdog.h"
#include "scripting/scripts.h"
#include "settings/settings.h"

static const struct setting settings[] = {
    {"busy-reply-threshold", SETTING_INT, &watchdog_threshold_ms, 0, INT64_MAX,
     .alias = "lua-time-limit",
     .summary = "Milliseconds after which a running script gets other clients BUSY; 0 is never."},
    {"lua-memory-limit", SETTING_BYTES, &vm_memory_limit, 1024L * 1024, INT64_MAX,
     .summary = "The most memory for scripts, and again for functions. Passing it is an error."},
    {0},
};

static void write_memory(struct info *info) {
    info_bytes(info, "used_memory_lua", scripts_vm.used);
    info_int(info, "used_memory_vm_eval", (int64_t)scripts_vm.used);
    info_int(info, "used_memory_scripts_eval", (int64_t)script_totals.bytes);
    info_int(info, "number_of_cached_scripts", (int64_t)script_totals.count);
    info_int(info, "number_of_functions", function_totals.functions);
    info_int(info, "number_of_libraries", function_totals.libraries);
    info_int(info, "used_memory_vm_functions", (int64_t)functions_vm.used);
    info_bytes(info, "used_memory_vm_total", scripts_vm.used + functions_vm.used);
    info_int(info, "used_memory_functions", (int64_t)function_totals.bytes);
    info_bytes(info, "used_memory_scripts", script_totals.bytes + function_totals.bytes);
}

static void write_evictions(struct info *info) {
    info_int(info, "evicted_scripts", script_totals.evictions);
}

static void reset_evictions(void) { script_totals.evictions = 0; }

static const struct info_part info_parts[] = {
    {INFO_MEMORY, write_memory},
    {INFO_STATS, write_evictions, reset_evictions},
    {0},
};

void scripting_register(void) {
    REGISTER_COMMANDS("scripting", script_commands);
    REGISTER_COMMANDS("scripting", function_commands);
    settings_add(settings);
    info_add(info_parts);
}
