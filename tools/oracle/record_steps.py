"""Records small training programs, and where three of real Paddle's steps take them.

usage: PYTHONPATH=tools $(tools/venv paddle2)/bin/python -m oracle.record_steps
       and the same with paddle3

Each case leaves, in tests/ir/formats/paddle/recordings/steps/all.FORMAT.npz: its main and start-up
programs, the batches, the losses, and the state before and after.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn, optimizer

from oracle.record_ops import FORMAT, RECORDINGS, Array, packed, without_call_stacks

F = paddle.nn.functional
STEPS, BATCH = 3, 4
CASES: list[Callable[[Any, Any], Any]] = []


def case(*formats: str) -> Callable[[Callable[[Any, Any], Any]], None]:
    """A case takes images [?,2,4,4] and labels [?,1] below 3. It returns the loss it minimised."""

    def register(build: Callable[[Any, Any], Any]) -> None:
        if FORMAT in formats:
            CASES.append(build)

    return register


def scores(x: Any, **options: Any) -> Any:
    hidden = paddle.tanh(nn.Linear(32, 4, **options)(x.flatten(1)))
    return nn.Linear(4, 3)(hidden * hidden)


def minimised(loss: Any, method: Any) -> Any:
    method.minimize(loss)
    return loss


@case("legacy", "pir")
def sgd_with_two_rates(x: Any, label: Any) -> Any:
    slow = paddle.ParamAttr(learning_rate=0.5, regularizer=paddle.regularizer.L1Decay(0.1))
    logits = scores(x, weight_attr=slow, bias_attr=paddle.ParamAttr(trainable=False))
    method = optimizer.SGD(0.5, grad_clip=nn.ClipGradByNorm(0.1))
    return minimised(F.cross_entropy(logits, label), method)


@case("legacy", "pir")
def momentum_with_batch_norm(x: Any, label: Any) -> Any:
    conv = nn.Conv2D(2, 3, 3, padding=1, bias_attr=False)
    x = F.max_pool2d(F.relu(nn.BatchNorm2D(3, momentum=0.8)(conv(x))), 2)
    method = optimizer.Momentum(0.1, 0.8, use_nesterov=True, weight_decay=0.1)
    return minimised(F.cross_entropy(x.mean([2, 3]), label), method)


@case("legacy", "pir")
def adamw_with_global_clipping(x: Any, label: Any) -> Any:
    rows = x.reshape([-1, 8, 4]) + nn.Embedding(3, 4)(label)
    rows = nn.LayerNorm(4)(F.softmax(rows @ rows.transpose([0, 2, 1])) @ rows)
    method = optimizer.AdamW(0.05, weight_decay=0.3, grad_clip=nn.ClipGradByGlobalNorm(0.1))
    return minimised(F.cross_entropy(scores(rows), label), method)


@case("legacy", "pir")
def adam_with_accuracy(x: Any, label: Any) -> Any:
    logits = scores(x, weight_attr=nn.initializer.TruncatedNormal(std=0.3))
    accuracy = paddle.static.accuracy(logits, label)
    accuracy.stop_gradient = True
    loss = F.binary_cross_entropy_with_logits(logits, F.one_hot(label.flatten(), 3))
    return minimised(loss + accuracy, optimizer.Adam(0.05, beta1=0.7, weight_decay=0.1))


@case("legacy", "pir")
def a_recurrent_layer(x: Any, label: Any) -> Any:
    outputs, _ = nn.LSTM(8, 3)(F.pad(x.reshape([-1, 1, 4, 8]), [0, 0, 1, 0]).squeeze(1))
    return minimised(F.cross_entropy(outputs.sum(1), label), optimizer.SGD(0.5))


@case("legacy")
def branches_in_turn(x: Any, label: Any) -> Any:
    count = paddle.static.create_global_var([1], 0, "int64", persistable=True, name="count")
    logits, layer = scores(x), nn.Linear(3, 3)
    chosen = paddle.static.nn.cond(
        paddle.increment(count) == 2, lambda: layer(logits), lambda: paddle.sin(logits)
    )
    return minimised(F.cross_entropy(chosen, label), optimizer.SGD(0.5))


@case("legacy")
def a_loop(x: Any, label: Any) -> Any:
    layer = nn.Linear(3, 3)
    _, logits = paddle.static.nn.while_loop(
        lambda count, _: count < 3,
        lambda count, value: [count + 1, paddle.tanh(layer(value))],
        [paddle.zeros([1], "int64"), scores(x)],
    )
    return minimised(F.cross_entropy(logits, label), optimizer.SGD(0.5))


@case("legacy")
def adam_with_a_computed_beta(x: Any, label: Any) -> Any:
    beta = paddle.static.create_global_var([1], 0.6, "float32", persistable=True, name="beta")
    paddle.increment(beta, 0.1)
    return minimised(F.cross_entropy(scores(x), label), optimizer.Adam(0.05, beta1=beta))


@case("legacy")
def adam_that_skips_a_step(x: Any, label: Any) -> Any:
    count = paddle.static.create_global_var([1], 0, "int64", persistable=True, name="count")
    skips = paddle.increment(count) == 2
    loss = minimised(F.cross_entropy(scores(x), label), optimizer.Adam(0.05))
    for op in loss.block.ops:
        if op.type == "adam":
            op.desc.set_input("SkipUpdate", [skips.name])
    return loss


@case("legacy")
def merged_adam(x: Any, label: Any) -> Any:
    return minimised(F.cross_entropy(scores(x), label), optimizer.Adam(0.05, use_multi_tensor=True))


@case("legacy")
def merged_momentum(x: Any, label: Any) -> Any:
    method = optimizer.Momentum(0.1, weight_decay=0.1, use_multi_tensor=True)
    return minimised(F.cross_entropy(scores(x), label), method)


@case("legacy")
def a_rate_from_branches(x: Any, label: Any) -> Any:
    rate = paddle.optimizer.lr.linear_lr_warmup(0.5, 2, 0.1, 0.3)
    method = optimizer.SGD(0.1)
    method._learning_rate_map[paddle.static.default_main_program()] = method._learning_rate = rate
    return minimised(F.cross_entropy(scores(x), label), method)


def serialized(program: Any) -> bytes:
    if FORMAT == "legacy":
        return without_call_stacks(program.desc.serialize_to_string())
    with tempfile.TemporaryDirectory() as folder:
        paddle.base.core.serialize_pir_program(program, f"{folder}/program.json")
        return (Path(folder) / "program.json").read_bytes()


def name_of(loss: Any, program: bytes) -> str:
    if FORMAT == "legacy":
        return str(loss.name)
    position = paddle.static.default_main_program().global_block().ops.index(loss.get_defining_op())
    ops = json.loads(program)["program"]["regions"][0]["blocks"][0]["ops"]
    return f"%{ops[position]['O'][0]['%']}"


def state_of(program: Any, stage: str) -> list[tuple[str, Array]]:
    scope = paddle.static.global_scope()
    if FORMAT == "legacy":
        read = {name for op in program.global_block().ops for name in op.input_arg_names}
        names = [
            each.name for each in program.list_vars() if each.persistable and each.name in read
        ]
    else:
        sources = ("builtin.parameter", "pd_op.data")
        values = [op.result(0) for op in program.global_block().ops if op.name() in sources]
        names = [value.name for value in values if value.persistable]
    names = [name for name in names if "dropout_state" not in name]
    return [(f"{stage} {name}", np.array(scope.find_var(name).get_tensor())) for name in names]


def record(build: Callable[[Any, Any], Any]) -> dict[str, Array]:
    random = np.random.default_rng(0)
    images = (np.round(random.normal(size=(STEPS, BATCH, 2, 4, 4)) * 16) / 16).astype("float32")
    labels = random.integers(0, 3, (STEPS, BATCH, 1))
    main, startup = paddle.static.Program(), paddle.static.Program()
    paddle.seed(1)
    with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
        x = paddle.static.data("x", [-1, 2, 4, 4])
        loss = build(x, paddle.static.data("label", [-1, 1], "int64"))
        suffix = "pdmodel" if FORMAT == "legacy" else "json"
        files = {f"main.{suffix}": serialized(main), f"startup.{suffix}": serialized(startup)}
        files["loss"] = name_of(loss, files[f"main.{suffix}"]).encode()

    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        executor.run(startup)
        results = state_of(main, "before")
        feeds = [{"x": x, "label": label} for x, label in zip(images, labels, strict=True)]
        losses = [executor.run(main, feed, [loss])[0].item() for feed in feeds]
        results += [*state_of(main, "after"), ("losses", np.array(losses))]
    inputs = {"x": np.concatenate(images), "label": np.concatenate(labels)}
    return packed(build.__name__, files, inputs, results)


def main() -> None:
    paddle.enable_static()
    entries: dict[str, Any] = {}
    for build in CASES:
        entries |= record(build)
    np.savez_compressed(RECORDINGS / "steps" / f"all.{FORMAT}.npz", **entries)


if __name__ == "__main__":
    main()
