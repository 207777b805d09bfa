/* An analysis with an option: how many of each layer's weights are near zero.
 *
 *   cc -shared -fPIC sparsity.c -o sparsity.so
 *   pgc opt model.pdmodel --load-pass-plugin=sparsity.so --passes='sparsity{below=0.01}' \
 *       --pass-remarks=sparsity -o model.pgir */
#include <pgc.h>

static void measure(PassContext *context, Function *function) {
    double below = pass_option_float(context, "below");
    FOR_EACH_NESTED_OP (op, function) {
        if (op_class(op) != CLASS_CONTRACTION) continue;
        const Tensor *weights = value_constant(op_operand(op, 1));
        if (!weights) continue;
        long long count = tensor_count(weights), small = 0;
        for (long long i = 0; i < count; i++) {
            double weight = tensor_get_float(weights, i);
            small += -below < weight && weight < below;
        }
        pass_remark(context, op, "%lld of %lld weights are below %g", small, count, below);
    }
}

static const Pass sparsity = {
    .name = "sparsity",
    .help = "Counts the weights of each conv and matmul that are near zero",
    .options = (const PassOption[]){{"below", OPTION_FLOAT, "0.001", "what counts as zero"}, {0}},
    .run_on_function = measure,
};

PGC_PLUGIN(registry) { registry_add_pass(registry, &sparsity); }
