"""pgc's side: the CPU library that gives the expected results, and the GPU one that is timed."""

from ctypes import byref, c_size_t, c_void_p
from dataclasses import replace

import numpy as np

from bench.library import Library, Tensor, as_array, empty_like
from kit.data import WEIGHTS
from kit.driver import Driver
from kit.entrant import Entrant, Entry
from oracle.arrays import Array


class OnCpu(Library, Entrant):
    def __init__(self, setup: Entry, **context_options: int) -> None:
        self.entry = setup
        fed = replace(setup, feeds=setup.read_feeds())
        weights = setup.data / WEIGHTS if setup.workload.trainable() else None
        super().__init__(fed, weights, **context_options)

    def read(self, tensor: Tensor) -> Array:
        return as_array(tensor)

    def wait(self) -> None:
        pass

    def trained(self) -> dict[str, Array]:
        def weight(name: str) -> Array:
            tensor = Tensor()
            self.call("state_tensor", self.state, name.encode(), byref(tensor))
            return self.read(tensor)

        return {name: weight(name) for name in self.entry.workload.trainable()}


class OnGpu(OnCpu):
    """Its inputs and outputs are the caller's device memory, and it runs on the caller's stream."""

    def __init__(self, setup: Entry) -> None:
        driver = Driver()
        driver.enter()
        super().__init__(setup, stream=driver.new_stream(), asynchronous=1)
        self.version = ""
        tensors = self.inputs, c_size_t(len(self.inputs)), self.results, c_size_t(len(self.results))
        self.call("query", self.model, *tensors, None)
        for tensor, array in zip(self.inputs, self.feeds, strict=True):
            tensor.data = driver.allocate(array.nbytes)
            self.write(tensor, array)
        for tensor in self.results:
            tensor.capacity = empty_like(tensor).nbytes
            tensor.data = driver.allocate(tensor.capacity)
        self.poison_outputs()

    def transfer(self, to: int, source: int, size: int) -> None:
        self.call("transfer", self.model, c_void_p(to), c_void_p(source), c_size_t(size))

    def write(self, tensor: Tensor, array: Array) -> None:
        self.transfer(tensor.data, array.ctypes.data, array.nbytes)

    def read(self, tensor: Tensor) -> Array:
        array = empty_like(tensor)
        self.transfer(array.ctypes.data, tensor.data, array.nbytes)
        return array

    def poison_outputs(self) -> None:
        """So that a call gets no credit for what an earlier one wrote."""
        for tensor in self.results:
            self.write(tensor, np.full_like(empty_like(tensor), np.nan))

    def wait(self) -> None:
        self.call("wait", self.context)

    def outputs(self) -> list[Array]:
        self.wait()
        arrays = [self.read(tensor) for tensor in self.results]
        self.poison_outputs()
        return arrays
