#include "base/cpu.h"

#include "base/macros.h"

static enum cpu_level level_in_use;

static enum cpu_level best_level(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("pclmul")) return CPU_PORTABLE;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vpopcntdq"))
        return CPU_AVX512;
    if (__builtin_cpu_supports("avx2")) return CPU_AVX2;
#endif
    return CPU_PORTABLE;
}

__attribute__((constructor)) static void detect(void) { level_in_use = best_level(); }

enum cpu_level cpu_level(void) { return level_in_use; }

void cpu_limit(enum cpu_level level) { level_in_use = MIN(level, best_level()); }
