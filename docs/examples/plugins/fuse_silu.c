/* A rewrite: x * sigmoid(x) becomes silu(x).
 *
 *   cc -shared -fPIC fuse_silu.c -o fuse_silu.so
 *   pgc opt model.pdmodel --load-pass-plugin=fuse_silu.so --passes=fuse_silu */
#include <pgc.h>

static Value *fuse(PassContext *context, Builder *b, Op *mul) {
    for (int side = 0; side < 2; side++) {
        Value *x = op_operand(mul, side), *gate = op_operand(mul, 1 - side);
        const Op *sigmoid = value_op_if(gate, "sigmoid");
        if (!sigmoid || op_operand(sigmoid, 0) != x) continue;
        if (value_has_one_use(gate)) return ir_op(b, "silu", VALUES(x), NO_ATTRS);
        pass_missed(context, mul, "the sigmoid has another reader");
    }
    return NULL;
}

static const Pass fuse_silu = {
    .name = "fuse_silu",
    .help = "Turns x * sigmoid(x) into silu(x)",
    .rules = (const Rule[]){{"gate", "mul", fuse}, {0}},
};

PGC_PLUGIN(registry) {
    registry_add_pass(registry, &fuse_silu);
    registry_place(registry, "fuse_silu", PLACE_AT, "composites");
}
