/* Makes a JVM's CPU profile from its samples and the time that its threads really used. */
#ifndef PPU_CAPTURE_JAVA_CHARGE_H
#define PPU_CAPTURE_JAVA_CHARGE_H

#include "capture/java/samples.h"

/* Fills jvm->timeline.profile. `cpu_nanos` is the kernel's count for the whole process, or -1
 * if no look saw that. */
ppu_status ppu_jvm_charge(struct ppu_jvm *jvm, int64_t cpu_nanos, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
