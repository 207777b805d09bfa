"""The peers, each in fp32 and set up for the lowest latency at one fixed shape.

Each imports its library when it starts, so that a process holds one engine's threads only.
"""

import os
import sys
from functools import cache
from typing import Any

from bench.engine import Engine, Setup
from oracle.arrays import Array


class PaddleInference(Engine):
    uses_onednn = True

    @staticmethod
    def import_modules() -> Any:
        import paddle

        return paddle

    def __init__(self, setup: Setup) -> None:
        paddle = self.import_modules()
        self.version = paddle.__version__
        config = paddle.inference.Config(str(setup.file), str(setup.file.with_suffix(".pdiparams")))
        config.disable_gpu()
        config.switch_ir_optim(True)
        if self.uses_onednn:
            config.enable_mkldnn()
        else:
            config.disable_mkldnn()
        config.set_cpu_math_library_num_threads(setup.threads)
        self.predictor = paddle.inference.create_predictor(config)
        for name, value in setup.feeds.items():
            self.predictor.get_input_handle(name).copy_from_cpu(value)

    def run(self) -> None:
        self.predictor.run()

    def outputs(self) -> list[Array]:
        names = self.predictor.get_output_names()
        return [self.predictor.get_output_handle(name).copy_to_cpu() for name in names]


class PaddleWithoutOneDnn(PaddleInference):
    """For the models on which oneDNN fails."""

    uses_onednn = False


class OnnxRuntime(Engine):
    optimises = True

    @staticmethod
    def import_modules() -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        return onnxruntime

    @classmethod
    def options(cls, threads: int) -> Any:
        onnxruntime = cls.import_modules()
        options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
        options.graph_optimization_level = (
            levels.ORT_ENABLE_ALL if cls.optimises else levels.ORT_DISABLE_ALL
        )
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "1")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        return options

    def __init__(self, setup: Setup) -> None:
        onnxruntime = self.import_modules()
        self.version = onnxruntime.__version__
        self.session = onnxruntime.InferenceSession(
            setup.file, self.options(setup.threads), ["CPUExecutionProvider"]
        )
        self.binding = self.session.io_binding()
        for name, value in setup.feeds.items():
            self.binding.bind_cpu_input(name, value)
        for item in self.session.get_outputs():
            self.binding.bind_output(item.name)

    def run(self) -> None:
        self.session.run_with_iobinding(self.binding)

    def outputs(self) -> list[Array]:
        return list(self.binding.copy_outputs_to_cpu())


class OnnxRuntimeAsWritten(OnnxRuntime):
    """For a model that was optimised before, and for the expected results of one that was not."""

    optimises = False


class OpenVino(Engine):
    """It reads its own format, and from the second time on takes the model from its cache."""

    @staticmethod
    @cache
    def import_modules() -> tuple[Any, Any]:
        # Without this module OpenVINO reports nothing about its use.
        modules: dict[str, Any] = sys.modules
        modules["openvino_telemetry"] = None
        import openvino

        core = openvino.Core()
        core.get_property("CPU", "FULL_DEVICE_NAME")  # loads the plugin
        return openvino, core

    def __init__(self, setup: Setup) -> None:
        openvino, core = self.import_modules()
        self.version = openvino.__version__.partition("-")[0]
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": setup.threads,
            "INFERENCE_PRECISION_HINT": "f32",
            "CPU_DENORMALS_OPTIMIZATION": True,
            "CACHE_DIR": str(setup.file.with_name("compiled")),
        }
        self.request = core.compile_model(setup.file, "CPU", settings).create_infer_request()
        for name, value in setup.feeds.items():
            self.request.set_tensor(name, openvino.Tensor(value))

    def run(self) -> None:
        self.request.infer(share_outputs=True)

    def outputs(self) -> list[Array]:
        return [tensor.data.copy() for tensor in self.request.output_tensors]
