/* CUDA's math library, which is LLVM bitcode. Only sin, cos, pow, the remainder of floats and the
 * functions of f64 need it, so most programs compile without CUDA. */
#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/cuda/lower.h"
#include "ir/support/file.h"

#define FOR_EACH_FUNCTION(function, module)                              \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; \
         (function) = LLVMGetNextFunction(function))

static const char *name_of(LLVMValueRef value) { return LLVMGetValueName2(value, &(size_t){0}); }

static bool is_from_libdevice(LLVMValueRef function) {
    return !strncmp(name_of(function), LIBDEVICE_PREFIX, strlen(LIBDEVICE_PREFIX));
}

/* NULL if none is needed. */
static const char *first_needed(LLVMModuleRef module) {
    FOR_EACH_FUNCTION(function, module)
    if (is_from_libdevice(function)) return name_of(function) + strlen(LIBDEVICE_PREFIX);
    return NULL;
}

static const char *find_libdevice(Arena *arena) {
    static const char format[] = "%s/nvvm/libdevice/libdevice.10.bc";
    const char *home = getenv("CUDA_HOME");
    if (home && *home) return arena_printf(arena, format, home);
    const char *debian = arena_printf(arena, format, "/usr/lib/cuda");
    const char *nvidia = arena_printf(arena, format, "/usr/local/cuda");
    return !is_file(nvidia) && is_file(debian) ? debian : nvidia;
}

/* Without a handler, LLVM prints an error and ends the process. */
static void ignore_diagnostic(LLVMDiagnosticInfoRef info, void *context) {
    (void)info;
    (void)context;
}

/* Takes the buffer. Only the functions that are called get read. */
static bool link_bitcode(LLVMModuleRef module, LLVMMemoryBufferRef bitcode) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMModuleRef library = NULL;
    LLVMContextSetDiagnosticHandler(context, ignore_diagnostic, NULL);
    bool ok = !LLVMGetBitcodeModuleInContext2(context, bitcode, &library);
    if (ok) {
        LLVMSetTarget(library, LLVMGetTarget(module));
        LLVMSetModuleDataLayout(library, LLVMGetModuleDataLayout(module));
        FOR_EACH_FUNCTION(function, library)
        if (!LLVMIsDeclaration(function)) LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
        ok = !LLVMLinkModules2(module, library);
    } else {
        LLVMDisposeMemoryBuffer(bitcode);
    }
    LLVMContextSetDiagnosticHandler(context, NULL, NULL);
    return ok;
}

/* So that the PTX has only kernels, and its tables' names differ from those of other modules. */
static void absorb_library(Arena *arena, LLVMModuleRef module) {
    const char *kernel = NULL;
    FOR_EACH_FUNCTION(function, module) {
        if (LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv) kernel = name_of(function);
        if (LLVMGetLinkage(function) != LLVMLinkOnceODRLinkage) continue;
        LLVMSetLinkage(function, LLVMInternalLinkage);
        llvm_remove_flag(function, "noinline");
        llvm_add_flag(function, "alwaysinline");
    }
    for (LLVMValueRef table = LLVMGetFirstGlobal(module); table; table = LLVMGetNextGlobal(table)) {
        if (LLVMGetLinkage(table) != LLVMInternalLinkage) continue;
        const char *name = arena_printf(arena, "%s%s", kernel, name_of(table));
        LLVMSetValueName2(table, name, strlen(name));
    }
}

bool link_libdevice(Arena *arena, LLVMModuleRef module, Diag *diag) {
    const char *needed = first_needed(module);
    if (!needed) return true;
    const char *path = find_libdevice(arena);
    LLVMMemoryBufferRef bitcode = NULL;
    char *error = NULL;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &bitcode, &error)) {
        diag_error(
            diag,
            "on a GPU, %s needs the CUDA toolkit's %s: %s; CUDA_HOME says where the toolkit is",
            needed, path, error);
        LLVMDisposeMessage(error);
        return false;
    }
    bool ok = link_bitcode(module, bitcode);
    FOR_EACH_FUNCTION(function, module)
    ok &= !LLVMIsDeclaration(function) || !is_from_libdevice(function);
    if (!ok) return diag_error(diag, "%s: expected CUDA's math library, as LLVM bitcode", path);
    absorb_library(arena, module);
    return true;
}
