"""A conv net with batch norms, for the tests of `pgc train`."""

from harness import param

BODY = """
func @run(%x: {kind}[n,3,10,10]) {{
  %a = conv %x, @first {{pad_low = [1, 1], pad_high = [1, 1]}}
  %b = batch_norm %a, @scale1, @bias1, @mean1, @variance1 {{epsilon = 0.001, axis = 1}}
  %c = relu %b
  %d = window_max %c {{size = [2, 2], strides = [2, 2]}}
  %e = conv %d, @second {{strides = [2, 2], pad_low = [1, 1], pad_high = [1, 1]}}
  %f = batch_norm %e, @scale2, @bias2, @mean2, @variance2 {{epsilon = 0.001, axis = 1}}
  %g = relu %f
  %h = reduce_mean %g {{axes = [2, 3]}}
  %i = reshape %h {{shape = [n, 16]}}
  %y = matmul %i, @dense
  return %y
}}
"""
FILTERS = {"first": (8, 3, 3, 3), "second": (16, 8, 3, 3), "dense": (16, 5)}


def conv_net(random, dtype="f4"):
    """The program, from images of 3x10x10 to 5 scores, and its weights, which f32 holds exactly."""
    weights = {name: random.normal(0, 0.3, shape) for name, shape in FILTERS.items()}
    for layer, channels in ((1, 8), (2, 16)):
        for name, mean in (("scale", 1), ("bias", 0), ("mean", 0), ("variance", 1)):
            weights[f"{name}{layer}"] = random.normal(mean, 0.1, channels)
    weights = {name: value.astype("f4").astype(dtype) for name, value in weights.items()}
    params = "".join(param(name, value) for name, value in weights.items())
    return params + BODY.format(kind={"f4": "f32", "f8": "f64"}[dtype]), weights
