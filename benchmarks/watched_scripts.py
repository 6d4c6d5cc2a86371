"""The scripts that `watch.py` measures. To run one: `python watched_scripts.py NAME`."""

import sys

import iree.runtime
import torch
from iree.turbine import aot


def check(model: torch.nn.Module, example: torch.Tensor, calls: int = 1) -> None:
    exported = aot.export(model.eval(), args=(example,))
    exported.session.set_flags("--iree-llvmcpu-target-cpu=host")
    binary = exported.compile(save_to=None).map_memory()
    main = iree.runtime.load_vm_flatbuffer(bytes(binary), driver="local-task").main
    for _ in range(calls):
        result = main(example.numpy()).to_host()
    with torch.no_grad():
        torch.testing.assert_close(torch.tensor(result), model(example), rtol=1e-2, atol=1e-2)


def perceptron() -> torch.nn.Module:
    return torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10))


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.model(x)[0]


class Shifted(torch.nn.Module):
    """Rolls a stage's output by more than its size, which IREE 3.14.0 gets wrong."""

    def __init__(self, stage: torch.nn.Module) -> None:
        super().__init__()
        self.stage = stage

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.stage(x)
        return torch.roll(x, x.shape[2] + 3, dims=2)


def pretrained(name: str) -> torch.nn.Module:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers.AutoModel.from_pretrained(name)


def resnet(is_faulty: bool) -> None:
    model = pretrained("microsoft/resnet-50")
    if is_faulty:
        model.encoder.stages[1] = Shifted(model.encoder.stages[1])
    check(FirstOutput(model), torch.rand(1, 3, 64, 64))


def text_model(name: str, is_faulty: bool = False) -> None:
    model = pretrained(name)
    if is_faulty:
        layer = model.encoder.layer[2]
        layer.intermediate = Shifted(layer.intermediate)
    check(FirstOutput(model), torch.randint(1000, 20000, (1, 16)))


SCRIPTS = {
    "small": lambda: check(perceptron(), torch.randn(32, 256)),
    "loop": lambda: check(perceptron(), torch.randn(32, 256), calls=10_000),
    "minilm": lambda: text_model("sentence-transformers/all-MiniLM-L6-v2"),
    "faulty-reranker": lambda: text_model("cross-encoder/ms-marco-MiniLM-L6-v2", is_faulty=True),
    "resnet": lambda: resnet(is_faulty=False),
    "faulty-resnet": lambda: resnet(is_faulty=True),
    "dinov2": lambda: check(
        FirstOutput(pretrained("facebook/dinov2-small")), torch.rand(1, 3, 56, 56)
    ),
}

if __name__ == "__main__":
    torch.manual_seed(0)
    SCRIPTS[sys.argv[1]]()
