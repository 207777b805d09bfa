"""Records one training program as it is, and as Paddle 2 rewrites it for two ranks.

usage: PYTHONPATH=tools $(tools/venv paddle2)/bin/python -m oracle.record_fleet

Nothing is run, and no connection is made: the programs are those of rank 1, which waits for no one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import paddle
from paddle import nn
from paddle.distributed import fleet
from paddle.distributed.fleet.meta_optimizers import RawProgramOptimizer
from paddle.distributed.transpiler.collective import GradAllReduce

from oracle.record_ops import RECORDINGS
from oracle.record_steps import serialized

F = paddle.nn.functional
ENDPOINTS = ["rank0", "rank1"]
ROLE = SimpleNamespace(
    _get_trainer_endpoints=lambda: ENDPOINTS, _worker_index=lambda: 1, _worker_num=lambda: 2
)


def loss_of_network() -> Any:
    """One layer is used twice, so its gradients are sums."""
    x = paddle.static.data("x", [-1, 2, 4, 4], "float64")
    label = paddle.static.data("label", [-1, 1], "int64")
    x = F.relu(nn.BatchNorm2D(3)(nn.Conv2D(2, 3, 3, bias_attr=False)(x))).mean([2, 3])
    layer = nn.Linear(3, 3)
    return F.cross_entropy(layer(paddle.tanh(layer(x))), label)


@contextmanager
def as_if_for_gpus() -> Iterator[None]:
    """Only then does Paddle make a communicator. A build for CPUs lacks the op that names one."""
    append = paddle.base.framework.Block.append_op

    def append_any(block: Any, **op: Any) -> None:
        if op["type"] != "c_gen_nccl_id":
            append(block, **op)
            return
        added = block.desc.append_op()
        added.set_type(op["type"])
        added.set_output("Out", [op["outputs"]["Out"].name])
        for name, value in op["attrs"].items():
            added._set_attr(name, value if isinstance(value, str | list) else int(value))

    with (
        mock.patch.object(paddle.base.core, "is_compiled_with_cuda", lambda: True),
        mock.patch.object(paddle.base.framework.Block, "append_op", append_any),
    ):
        yield


def plain(loss: Any, method: Any) -> None:
    method.minimize(loss)


def transpiled(loss: Any, method: Any, rings: int = 1) -> None:
    method.minimize(loss)
    with as_if_for_gpus():
        GradAllReduce(rings).transpile(None, None, 1, ENDPOINTS, ENDPOINTS[1], False)


def by_fleet(loss: Any, method: Any, **settings: Any) -> None:
    strategy = fleet.DistributedStrategy()
    for name, value in settings.items():
        setattr(strategy, name, value)
    rewriter = RawProgramOptimizer(method)
    rewriter._set_basic_info(loss, ROLE, method, strategy)
    rewriter._init_process_group = as_if_for_gpus()(rewriter._init_process_group)
    rewriter.minimize_impl(loss)
    # All that `strategy.sync_batch_norm` does; a build for CPUs lacks the op.
    for op in loss.block.ops:
        if op.type.startswith("batch_norm"):
            op.desc.set_type(f"sync_{op.type}")


def record(name: str, finish: Callable[[Any, Any], None]) -> dict[str, Any]:
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
        decay, clip = paddle.regularizer.L1Decay(0.01), nn.ClipGradByGlobalNorm(0.1)
        method = paddle.optimizer.Momentum(0.5, weight_decay=decay, grad_clip=clip)
        finish(loss_of_network(), method)
    files = {f"{name}.pdmodel": main, f"{name}.startup.pdmodel": startup}
    return {file: np.frombuffer(serialized(each), np.uint8) for file, each in files.items()}


def main() -> None:
    paddle.enable_static()
    paddle.set_default_dtype("float64")
    entries = record("plain", plain)
    entries |= record("transpiled", transpiled)
    entries |= record("two_rings", partial(transpiled, rings=2))
    entries |= record("fleet", partial(by_fleet, fuse_all_reduce_ops=False))
    entries |= record("fused", partial(by_fleet, fuse_grad_size_in_num=3))
    np.savez_compressed(RECORDINGS / "steps" / "fleet.legacy.npz", **entries)


if __name__ == "__main__":
    main()
