"""Small public models with their trained weights, which are downloaded from Hugging Face.

The language models keep only the start of their vocabulary, and their first layers. Otherwise the
judges would spend most of the benchmark's time reading weights.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .definition import PROGRAMS, Instance, Program, UnavailableError

_VOCABULARY_TOKENS = 3000


def _language_model(name: str, **settings: Any) -> tuple[torch.nn.Module, dict[str, np.ndarray]]:
    """A pretrained model without its head, and its weights."""
    try:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModel.from_pretrained(
            name, attn_implementation="eager", **settings
        )
    except (ImportError, OSError) as error:
        raise UnavailableError(f"{name} cannot be loaded: {error}") from error
    model.resize_token_embeddings(_VOCABULARY_TOKENS)
    weights = {key: value.detach().numpy() for key, value in model.named_parameters()}
    return model.eval().requires_grad_(False), weights


def _additive_mask(is_seen: Tensor, dtype: torch.dtype) -> Tensor:
    """The mask that `transformers` uses: the type's lowest number for what is not seen."""
    return torch.zeros(is_seen.shape, dtype=dtype).masked_fill(~is_seen, torch.finfo(dtype).min)


def _minilm(rng: np.random.Generator) -> Instance:
    """all-MiniLM-L6-v2: the states of two padded sentences."""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model, weights = _language_model(name, add_pooling_layer=False, num_hidden_layers=3)

    def encode(tokens: Tensor, **weights: Tensor) -> Tensor:
        dtype = weights["embeddings.word_embeddings.weight"].dtype
        options = {"attention_mask": _additive_mask((tokens != 0)[:, None, None, :], dtype)}
        return torch.func.functional_call(model, weights, (tokens,), options).last_hidden_state

    tokens = rng.integers(1996, _VOCABULARY_TOKENS, (2, 16))  # the commonest words
    tokens[:, 0], tokens[0, -1], tokens[1, 9], tokens[1, 10:] = 101, 102, 102, 0
    return Instance(encode, {"tokens": tokens}, weights)


def _distilgpt2(rng: np.random.Generator) -> Instance:
    """distilgpt2: the logits of each next token."""
    model, weights = _language_model("distilbert/distilgpt2", n_layer=1, use_cache=False)

    def predict(tokens: Tensor, **weights: Tensor) -> Tensor:
        embeddings, positions = weights["wte.weight"], torch.arange(16)
        is_seen = (positions <= positions[:, None])[None, None]
        options = {"attention_mask": _additive_mask(is_seen, embeddings.dtype)}
        states = torch.func.functional_call(model, weights, (tokens,), options).last_hidden_state
        return functional.linear(states, embeddings)

    weights["wpe.weight"] = weights["wpe.weight"][:16]
    return Instance(predict, {"tokens": rng.integers(256, _VOCABULARY_TOKENS, (1, 16))}, weights)


def _classify_image(image: Tensor, **weights: Tensor) -> Tensor:
    """ResNet-18, on weights that are named as in torchvision."""

    def normed_conv(x: Tensor, conv: str, norm: str, stride: int) -> Tensor:
        kernel = weights[f"{conv}.weight"]
        parts = ("running_mean", "running_var", "weight", "bias")
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(x, *(weights[f"{norm}.{part}"] for part in parts))

    x = functional.max_pool2d(functional.relu(normed_conv(image, "conv1", "bn1", 2)), 3, 2, 1)
    for block in (f"layer{stage}.{index}" for stage in (1, 2, 3, 4) for index in (0, 1)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        h = functional.relu(normed_conv(x, f"{block}.conv1", f"{block}.bn1", stride))
        h = normed_conv(h, f"{block}.conv2", f"{block}.bn2", 1)
        if stride == 2:
            x = normed_conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = functional.relu(x + h)
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def _resnet18(rng: np.random.Generator) -> Instance:
    """ResNet-18: the logits of a small image of noisy squares."""
    name = "timm/resnet18.a1_in1k"
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file

        stored = load_file(hf_hub_download(name, "model.safetensors"))
    except Exception as error:  # the hub's errors have no base in common
        raise UnavailableError(f"{name} cannot be loaded: {error}") from error
    weights = {key: array for key, array in stored.items() if array.ndim}
    squares = np.kron(rng.normal(size=(1, 3, 8, 8)), np.ones((8, 8)))
    return Instance(_classify_image, {"image": rng.normal(squares, 0.2)}, weights)


PROGRAMS.extend(
    [
        Program("model_all_minilm", "torch", _minilm),
        Program("model_distilgpt2", "torch", _distilgpt2),
        Program("model_resnet18", "torch", _resnet18),
    ]
)
