#include "scripting/scripting.h"

#include "engine/registry/info.h"
#include "engine/registry/registry.h"
#include "scripting/functions.h"
#include "scripting/scripts.h"
#include "settings/settings.h"

static void write_memory(struct info *info) {
    struct script_totals scripts = scripts_totals();
    info_bytes(info, "used_memory_lua", scripts.heap_bytes);
    info_int(info, "used_memory_vm_eval", (int64_t)scripts.heap_bytes);
    info_int(info, "used_memory_scripts_eval", (int64_t)scripts.bytes);
    info_int(info, "number_of_cached_scripts", (int64_t)scripts.count);
    info_int(info, "number_of_functions", functions_count());
    info_int(info, "number_of_libraries", functions_library_count());
    info_int(info, "used_memory_vm_functions", (int64_t)functions_heap_bytes());
    info_bytes(info, "used_memory_vm_total", scripts.heap_bytes + functions_heap_bytes());
    info_int(info, "used_memory_functions", (int64_t)functions_bytes());
    info_bytes(info, "used_memory_scripts", scripts.bytes + functions_bytes());
}

static void write_evictions(struct info *info) {
    info_int(info, "evicted_scripts", scripts_totals().evictions);
}

static const struct info_part info_parts[] = {
    {INFO_MEMORY, write_memory},
    {INFO_STATS, write_evictions, scripts_reset_evictions},
    {0},
};

void scripting_register(void) {
    REGISTER_COMMANDS("scripting", script_commands);
    REGISTER_COMMANDS("scripting", function_commands);
    REGISTER_SETTINGS(watchdog_settings);
    REGISTER_SETTINGS(vm_settings);
    REGISTER_SETTINGS(insecure_api_settings);
    info_add(info_parts);
}
