"""The models that the benchmark runs, in each form that an engine reads. The forms are cached."""

import argparse
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bench.engine import Setup
from bench.peers import OnnxRuntime, OnnxRuntimeAsWritten, OpenVino
from bench.report import processor
from oracle import model as paddle_models
from oracle import reference
from oracle.arrays import Array, Shape, load_numbered, save_numbered
from oracle.model import ROOT, Failure, Model
from oracle.onnx.catalog import NETWORKS

SEED = 1
IMAGE = (1, 3, 224, 224)
# Networks of tools/onnx-exports, and the shape of their inputs.
EXPORTS = {"mobilenet_v3_large": IMAGE, "shufflenet_v2_x1_0": IMAGE, "bert-base-uncased": (1, 128)}
FROM_CORPUS = ["resnet50", "ppocr-v3-det", "ppocr-cls-2.0", "humanseg-v2-lite", "picodet-lcnet"]
FROM_CORPUS += ["pir-ppocr-v5-det", "pir-ppocr-v5-rec"]

Feeds = dict[str, Array]


def to_fixed_onnx(folder: Path, source: Path, feeds: Feeds) -> None:
    import onnx

    model = onnx.load(source)
    del model.graph.value_info[:]
    for item in model.graph.input:
        for dim, size in zip(item.type.tensor_type.shape.dim, feeds[item.name].shape, strict=True):
            dim.dim_value = size
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights")


def to_optimised_onnx(folder: Path, source: Path, _: Feeds) -> None:
    """With packed weights in a file of their own, which ONNX Runtime maps."""
    options = OnnxRuntime.options(threads=1)
    options.log_severity_level = 3
    options.optimized_model_filepath = str(folder / "model.onnx")
    for key, value in {
        "session.optimized_model_external_initializers_file_name": "weights",
        "session.save_external_prepacked_constant_initializers": "1",
    }.items():
        options.add_session_config_entry(key, value)
    OnnxRuntime.import_modules().InferenceSession(source, options, ["CPUExecutionProvider"])


def to_openvino(folder: Path, source: Path, feeds: Feeds) -> None:
    openvino, core = OpenVino.import_modules()
    model = core.read_model(source)
    model.reshape({name: list(value.shape) for name, value in feeds.items()})
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)


def onnx_outputs(folder: Path, source: Path, feeds: Feeds) -> None:
    engine = OnnxRuntimeAsWritten(Setup(source, feeds, threads=1))
    engine.run()
    save_numbered(folder, engine.outputs())


def converted(job: Callable[[Path, Path, Feeds], None], source: Path, feeds: Feeds) -> Path:
    """The folder that `job` filled, in a process of its own. `source` lies in the cache too."""

    def fill(folder: Path) -> None:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            if error := pool.submit(job, folder, source, feeds).exception():
                raise Failure(f"{job.__name__}: {' '.join(str(error).split())[-300:]}")

    shapes = {name: value.shape for name, value in feeds.items()}
    key = reference.digest_of(
        (str(source), shapes, processor()), [ROOT / "tools/requirements/paddle2.txt"]
    )
    return reference.cached_folder(f"{job.__name__}-{key}", fill)


def fix_shapes(folder: Path, model: Model) -> None:
    """A job for Paddle 2. With open sizes, paddle2onnx makes nonsense of an adaptive pooling."""
    import paddle

    paddle.enable_static()
    program = paddle.static.Program.parse_from_string(model.program.read_bytes())
    block = program.global_block()
    for item in model.inputs:
        block.var(item.name).desc.set_shape(item.shape)
    for op in block.ops:
        if op.type not in ("feed", "fetch"):
            op.desc.infer_shape(block.desc)
    (folder / model.program.name).write_bytes(program.desc.serialize_to_string())
    (folder / "model.pdiparams").symlink_to(model.program.with_name("model.pdiparams"))


def with_fixed_shapes(model: Model) -> Path:
    key = reference.digest_of((model.program, model.inputs), [])
    return reference.filled(key, model.environment, fix_shapes, model)


def paddle_to_onnx(model: Model) -> Path:
    source = model.program.parent if model.is_pir else with_fixed_shapes(model)

    def fill(folder: Path) -> None:
        converter = reference.python_in(model.environment).with_name("paddle2onnx")
        command: list[str | Path] = [converter, "--save_file", folder / "model.onnx"]
        command += ["--model_dir", source, "--opset_version", "14"]
        command += ["--model_filename", model.program.name]
        command += ["--params_filename", "model.pdiparams"]
        if model.is_pir:
            command += ["--optimize_tool", "None"]  # the engines optimise for themselves
        reference.run_command(command, "paddle2onnx")

    return reference.cached_folder(f"paddle2onnx-{source.name}", fill) / "model.onnx"


@dataclass(frozen=True)
class Subject:
    name: str
    program: Path
    feeds: Feeds
    expected: list[Array]  # from Paddle's plain executor, or ONNX Runtime without optimisations
    paddle: Model | None = None
    libraries: dict[str, Path] = field(default_factory=dict)  # pgc's, by form

    def has(self, form: str) -> bool:
        """OpenVINO reads only the older of Paddle's formats."""
        if form == "from paddle":
            return self.paddle is not None and not self.paddle.is_pir
        return form != "paddle" or self.paddle is not None

    def file(self, form: str) -> Path:
        if form in self.libraries:
            return self.libraries[form]
        if form == "paddle":
            return self.program
        if form == "onnx":
            source = paddle_to_onnx(self.paddle) if self.paddle else self.program
            return converted(to_fixed_onnx, source, self.feeds) / "model.onnx"
        if form == "optimised onnx":
            return converted(to_optimised_onnx, self.file("onnx"), self.feeds) / "model.onnx"
        source = self.file(form.removeprefix("from "))
        return converted(to_openvino, source, self.feeds) / "model.xml"


def from_paddle(given: Model) -> Subject:
    model = reference.exported(given)
    expected = reference.paddle_outputs(model, SEED)
    return Subject(model.name, model.program, model.feeds(SEED), expected, model)


def from_pytorch(name: str, shape: Shape) -> Subject:
    command = [str(ROOT / "tools/onnx-exports"), name, "--exporter=dynamo", "--paths"]
    program = Path(reference.run_command(command, "tools/onnx-exports").splitlines()[-1])
    feeds = NETWORKS[name].feeds(shape, SEED)
    return Subject(name, program, feeds, load_numbered(converted(onnx_outputs, program, feeds)))


def select(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[Model | str]:
    """Paddle's models, and the names of exports. Only a corpus without names gives them all."""
    names = options.models or ([*FROM_CORPUS, *EXPORTS] if options.corpus else [])
    options.models = [name for name in names if name not in EXPORTS]
    if names and not options.models:
        return list(names)
    models = paddle_models.select(parser, options, lambda _: False)
    return [*models, *(name for name in names if name in EXPORTS)]


def subject_of(model: Model | str) -> Subject:
    return from_pytorch(model, EXPORTS[model]) if isinstance(model, str) else from_paddle(model)
