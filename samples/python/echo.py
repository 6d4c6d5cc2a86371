"""Adds an echo to a signal with IREE, and checks the result against PyTorch."""

import iree.runtime
import torch
from iree.turbine import aot


class Echo(torch.nn.Module):
    def __init__(self, delay):
        super().__init__()
        self.delay = delay
        self.tone = torch.nn.Linear(4, 4)

    def forward(self, signal):
        shaped = torch.tanh(self.tone(signal))
        delayed = torch.roll(shaped, self.delay, dims=0)
        return signal + 0.5 * delayed


def check(model, signal):
    exported = aot.export(model, args=(signal,))
    exported.session.set_flags("--iree-llvmcpu-target-cpu=generic")
    binary = exported.compile(save_to=None).map_memory()
    module = iree.runtime.load_vm_flatbuffer(bytes(binary), driver="local-task")
    result = torch.tensor(module.main(signal.numpy()).to_host())
    torch.testing.assert_close(result, model(signal))


if __name__ == "__main__":
    torch.manual_seed(0)
    check(Echo(delay=7), torch.randn(5, 4))
