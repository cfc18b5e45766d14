/* cpu.h: which vector instructions this processor has, so that one build runs well on any.
 * Contract: call a function marked FOR_AVX2 or the like only at that level or above. */
#pragma once

enum cpu_level {
    CPU_PORTABLE,
    CPU_AVX2, /* This and the next also have carry-less and fused multiplication. */
    CPU_AVX512,

    CPU_NEON = CPU_AVX2, /* The same two steps on arm64. */
    CPU_NEON_DOT = CPU_AVX512,
};

enum cpu_level cpu_level(void);
void cpu_limit(enum cpu_level level); /* Lets a test take each path. Not while threads run. */

/* For a portable loop that the compiler should vectorise anew inside each marked caller. */
#define FOR_EVERY_LEVEL __attribute__((always_inline)) inline

/* CPU_PICK(name) is the best of name_portable, name_avx2 and name_avx512. The last two need only
 * exist on x86-64. */
#ifdef __x86_64__
#define FOR_AVX2 __attribute__((target("avx2,fma,popcnt")))
#define FOR_AVX512                                                                                 \
    __attribute__((target("avx512f,avx512bw,avx512vbmi,avx512vnni,avx512vpopcntdq,popcnt")))
#define CPU_PICK(name)                                                                             \
    (cpu_level() == CPU_AVX512 ? name##_avx512                                                     \
     : cpu_level() == CPU_AVX2 ? name##_avx2                                                       \
                               : name##_portable)
#else
#define FOR_NEON_DOT __attribute__((target("arch=armv8.2-a+dotprod")))
#define CPU_PICK(name) name##_portable
#endif
