/* The runtime's own kernel. Unlike a copy by the driver, it heeds the failure record, so stores to
 * the state can be queued before it is known whether the call succeeds. */
#ifndef PGC_RUNTIME_CUDA_COPY_KERNEL_H
#define PGC_RUNTIME_CUDA_COPY_KERNEL_H

#define COPY_KERNEL "pgc_copy"

enum { COPY_THREADS = 256, COPY_VECTOR_BYTES = 16 };

/* It copies whole vectors if both sides are aligned to them, and what is left byte by byte. */
static const char copy_kernel_ptx[] =
    ".version 7.0\n"
    ".target sm_75\n"
    ".address_size 64\n"
    ".visible .entry " COPY_KERNEL "(.param .u64 failure, .param .u64 target, .param .u64 source,\n"
    "                                .param .u64 size) {\n"
    "    .reg .pred %done;\n"
    "    .reg .b16 %byte;\n"
    "    .reg .b32 %block, %threads, %thread, %blocks;\n"
    "    .reg .b64 %to, %from, %bytes, %whole, %first, %stride, %at, %a, %low, %high;\n"
    "    ld.param.u64 %a, [failure];\n"
    "    ld.global.u64 %a, [%a];\n"
    "    setp.ne.u64 %done, %a, 0;\n"
    "    @%done bra END;\n"
    "    ld.param.u64 %to, [target];\n"
    "    ld.param.u64 %from, [source];\n"
    "    ld.param.u64 %bytes, [size];\n"
    "    mov.u32 %block, %ctaid.x;\n"
    "    mov.u32 %blocks, %nctaid.x;\n"
    "    mov.u32 %thread, %tid.x;\n"
    "    mov.u32 %threads, %ntid.x;\n"
    "    mul.wide.u32 %first, %block, %threads;\n"
    "    cvt.u64.u32 %a, %thread;\n"
    "    add.u64 %first, %first, %a;\n"
    "    mul.wide.u32 %stride, %blocks, %threads;\n"
    "    or.b64 %a, %to, %from;\n"
    "    and.b64 %a, %a, 15;\n"
    "    setp.ne.u64 %done, %a, 0;\n"
    "    and.b64 %whole, %bytes, -16;\n"
    "    selp.b64 %whole, 0, %whole, %done;\n"
    "    shl.b64 %at, %first, 4;\n"
    "VECTORS:\n"
    "    setp.ge.u64 %done, %at, %whole;\n"
    "    @%done bra REST;\n"
    "    add.u64 %a, %from, %at;\n"
    "    ld.global.v2.u64 {%low, %high}, [%a];\n"
    "    add.u64 %a, %to, %at;\n"
    "    st.global.v2.u64 [%a], {%low, %high};\n"
    "    mad.lo.u64 %at, %stride, 16, %at;\n"
    "    bra VECTORS;\n"
    "REST:\n"
    "    add.u64 %at, %whole, %first;\n"
    "BYTES:\n"
    "    setp.ge.u64 %done, %at, %bytes;\n"
    "    @%done bra END;\n"
    "    add.u64 %a, %from, %at;\n"
    "    ld.global.u8 %byte, [%a];\n"
    "    add.u64 %a, %to, %at;\n"
    "    st.global.u8 [%a], %byte;\n"
    "    add.u64 %at, %at, %stride;\n"
    "    bra BYTES;\n"
    "END:\n"
    "    ret;\n"
    "}\n";

#endif
