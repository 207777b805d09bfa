#include "ir/formats/onnx/ops/sliding.h"

#include "ir/ops/unfold.h"

AutoPad arg_auto_pad(Node *n) {
    if (!*arg_string(n, "auto_pad", "")) return PAD_AS_GIVEN;
    return (AutoPad)arg_choice(n, "auto_pad", "NOTSET|SAME_UPPER|SAME_LOWER|VALID");
}

static bool check_list(Node *n, const char *name, Ints list, int count, int least) {
    bool ok = list.count == count;
    for (int i = 0; i < list.count; i++) ok &= list.at[i] >= least && list.at[i] <= INT32_MAX;
    if (!ok)
        node_error(n, "expected %d numbers of at least %d as its %s, found %s", count, least, name,
                   dims_string(n->arena, dims_of(list)));
    return ok;
}

static Ints list_or(Node *n, const char *name, int count, int64_t fallback) {
    Ints list = arg_ints(n, name);
    return list.count ? list : ints_repeat(count, fallback);
}

bool read_window(Node *n, int axes, Ints size, Window *window) {
    if (axes < 1 || 2 + (2 * axes) > MAX_RANK) {
        node_error(n, "expected 1 to %d spatial axes, found %d", (MAX_RANK / 2) - 1,
                   axes < 0 ? 0 : axes);
        return false;
    }
    Ints pads = list_or(n, "pads", 2 * axes, 0);
    *window = (Window){size, list_or(n, "strides", axes, 1), list_or(n, "dilations", axes, 1)};
    if (!check_list(n, "window size", size, axes, 1) ||
        !check_list(n, "strides", window->strides, axes, 1) ||
        !check_list(n, "dilations", window->dilations, axes, 1) ||
        !check_list(n, "pads", pads, 2 * axes, 0))
        return false;
    window->pad_low = dims_slice(dims_of(pads), 0, axes);
    window->pad_high = dims_slice(dims_of(pads), axes, 2 * axes);
    return true;
}

void split_padding(Window *window, int i, Dim total, AutoPad mode) {
    Dim half = dim_div(total, dim_of(2));
    window->pad_low.at[i] = mode == PAD_SAME_UPPER ? half : dim_sub(total, half);
    window->pad_high.at[i] = dim_sub(total, window->pad_low.at[i]);
}

bool read_padded_window(Node *n, const Value *x, Ints size, Window *window) {
    AutoPad mode = arg_auto_pad(n);
    if (!read_window(n, value_rank(x) - 2, size, window)) return false;
    for (int i = 0; i < size.count && mode != PAD_AS_GIVEN; i++) {
        Dim total = mode == PAD_VALID ? dim_of(0) : same_padding(window, i, value_dim(x, 2 + i));
        split_padding(window, i, total, mode);
    }
    return true;
}
