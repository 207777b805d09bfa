/* What plugins for ABI 1 have compiled in. If this fails, old plugins would break: add at the end
 * instead, and only to Pass, OpDef, Target and the enums. */
#include <pgc.h>

#define SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " has changed size")
#define PLACE(type, field, bytes) \
    _Static_assert(offsetof(type, field) == (bytes), #field " has moved")
#define VALUE(name, number) _Static_assert((name) == (number), #name " has changed")

SIZE(Dim, 16);
SIZE(Ints, 104);
SIZE(Dims, 200);
SIZE(Type, 208);
SIZE(Tensor, 120);
SIZE(Attr, 216);
SIZE(AttrDef, 24);
SIZE(Rule, 32);
SIZE(PassOption, 32);
SIZE(Window, 720);
SIZE(Resize, 40);
SIZE(Requirement, 64);
SIZE(Buffer, 48);
SIZE(Diag, 16388);
SIZE(Text, 32);
SIZE(KernelTensor, 136);
SIZE(KernelCall, 48);

PLACE(Pass, run_on_program, 40);
PLACE(OpDef, attrs, 40);
PLACE(OpDef, kernel, 72);
PLACE(Target, l2_bytes, 48);
PLACE(PluginEntry, install, 8);

VALUE(BOOL, 9);
VALUE(ATTR_TENSOR, 7);
VALUE(ATTR_ANNOTATION, 2);
VALUE(CLASS_C_KERNEL, 9);
VALUE(SCALAR_CHECK, 31);
VALUE(PARAM_PREPARED, 2);
VALUE(OPTION_STRING, 3);
VALUE(PLACE_AFTER, 2);
