/* How ELF files name a target's architecture. */
#ifndef PGC_CODEGEN_LINK_ELF_MACHINE_H
#define PGC_CODEGEN_LINK_ELF_MACHINE_H

#include <elf.h>
#include <string.h>

static inline Elf64_Half elf_machine(const char *triple) {
    return strstr(triple, "x86_64") ? EM_X86_64 : EM_AARCH64;
}

#ifdef __x86_64__
#define HOST_ELF_MACHINE EM_X86_64
#else
#define HOST_ELF_MACHINE EM_AARCH64
#endif

#endif
