#include "base/cpu.h"

#include <sys/auxv.h>

#include "base/macros.h"

static enum cpu_level level_in_use;

static enum cpu_level best_level(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("pclmul") || !__builtin_cpu_supports("fma")) return CPU_PORTABLE;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vpopcntdq"))
        return CPU_AVX512;
    if (__builtin_cpu_supports("avx2")) return CPU_AVX2;
    return CPU_PORTABLE;
#elif defined(__aarch64__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? CPU_NEON_DOT : CPU_NEON;
#else
    return CPU_PORTABLE;
#endif
}

__attribute__((constructor)) static void detect(void) { level_in_use = best_level(); }

enum cpu_level cpu_level(void) { return level_in_use; }

void cpu_limit(enum cpu_level level) { level_in_use = MIN(level, best_level()); }
