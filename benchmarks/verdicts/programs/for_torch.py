"""Programs written in PyTorch, and exported by iree-turbine."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .definition import (
    activations,
    bias,
    constant,
    gain,
    integers,
    normal,
    padding_mask,
    program,
    uniform,
    weight,
)


def _widen(x: Tensor) -> Tensor:
    """What models write as `x.float()`, except that float64 stays."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


@program("torch", x=activations(2, 19, 256), w=weight(768, 256), b=bias(768))
def qkv_projection(x: Tensor, w: Tensor, b: Tensor) -> tuple[Tensor, ...]:
    """One projection, split into the heads of queries, keys and values."""
    heads = functional.linear(x, w, b).reshape(2, 19, 3, 4, 64).permute(2, 0, 3, 1, 4)
    return heads[0], heads[1], heads[2]


@program("torch", x=normal(24, 192), up=weight(768, 192), b=bias(768), down=weight(192, 768))
def gelu_mlp(x: Tensor, up: Tensor, b: Tensor, down: Tensor) -> Tensor:
    """BERT's feed-forward layer."""
    return functional.linear(functional.gelu(functional.linear(x, up, b)), down)


@program(
    "torch",
    x=activations(17, 128),
    g=gain(128),
    gate=weight(344, 128),
    up=weight(344, 128),
    down=weight(128, 344),
)
def swiglu_block(x: Tensor, g: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    """Llama's feed-forward block, with its RMS norm in f32 and its residual."""
    wide = _widen(x)
    h = (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * g
    gated = functional.silu(functional.linear(h, gate)) * functional.linear(h, up)
    return x + functional.linear(gated, down)


@program("torch", q=normal(4, 48, 64), k=normal(4, 48, 64), v=normal(4, 48, 64))
def causal_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Attention that masks the future with minus infinity."""
    positions = torch.arange(48)
    scores = (q @ k.transpose(-1, -2) / 8).masked_fill(positions > positions[:, None], -math.inf)
    return scores.softmax(-1) @ v


@program(
    "torch",
    q=normal(3, 2, 40, 32, deviation=1.5),
    k=normal(3, 2, 40, 32, deviation=1.5),
    v=normal(3, 2, 40, 32),
    mask=padding_mask(40, 23, 5, padded_to=40),
)
def padded_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Attention that adds -10,000 to the scores of padding, and gives its probabilities too."""
    scores = q @ k.transpose(-1, -2) * 32**-0.5 + (1 - mask[:, None, None, :]) * -1e4
    probabilities = scores.softmax(-1)
    return probabilities @ v, probabilities


@program(
    "torch",
    q=normal(1, 4, 32, 64),
    k=normal(1, 4, 128, 64),
    v=normal(1, 4, 128, 64),
    out=weight(256, 256),
)
def fused_attention(q: Tensor, k: Tensor, v: Tensor, out: Tensor) -> Tensor:
    """PyTorch's own attention op, and the output projection."""
    heads = functional.scaled_dot_product_attention(q, k, v)
    return functional.linear(heads.transpose(1, 2).reshape(1, 32, 256), out)


@program(
    "torch", x=normal(33, 768, mean=3), residual=activations(33, 768), g=gain(768), b=bias(768)
)
def layer_norm(x: Tensor, residual: Tensor, g: Tensor, b: Tensor) -> Tensor:
    """A layer norm of a sum whose mean is far from zero."""
    return functional.layer_norm(x + residual, (768,), g, b)


@program("torch", x=normal(2, 32, 14, 14, mean=0.5, deviation=2), g=gain(32), b=bias(32))
def group_norm(x: Tensor, g: Tensor, b: Tensor) -> Tensor:
    """The start of a diffusion model's residual block."""
    return functional.silu(functional.group_norm(x, 8, g, b))


@program("torch", x=normal(30, 96, deviation=3), w=weight(1000, 96), labels=integers(30, high=1000))
def cross_entropy(x: Tensor, w: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """A classifier's loss for each example, and their mean."""
    log_probabilities = functional.log_softmax(functional.linear(x, w), -1)
    losses = -log_probabilities.gather(1, labels[:, None])[:, 0]
    return losses, losses.mean()


@program(
    "torch",
    x=normal(1, 16, 22, 22),
    w=weight(32, 16, 3, 3),
    mean=bias(32),
    variance=gain(32),
    g=gain(32),
    b=bias(32),
)
def conv_batch_norm_pool(
    x: Tensor, w: Tensor, mean: Tensor, variance: Tensor, g: Tensor, b: Tensor
) -> Tensor:
    """A convolution, a batch norm at inference, a ReLU and a max pool."""
    h = functional.batch_norm(functional.conv2d(x, w, padding=1), mean, variance, g, b)
    return functional.max_pool2d(functional.relu(h), 2)


@program(
    "torch",
    x=normal(5, 1024),
    codes=integers(192, 32, 32, high=16, dtype=np.int8),
    scales=uniform(192, 32, 1, low=0.002, high=0.012),
    zeros=uniform(192, 32, 1, low=7, high=8),
)
def int4_weight_matmul(x: Tensor, codes: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
    """A projection whose weights are 4-bit codes, with a scale for each group of 32."""
    return functional.linear(x, ((codes.to(x.dtype) - zeros) * scales).reshape(192, 1024))


@program("torch", q=normal(4, 25, 64), k=normal(4, 25, 64), positions=integers(25, high=512))
def rotary_embedding(q: Tensor, k: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """Llama's rotation of queries and keys, with its angles in f32."""
    wide_type = _widen(q).dtype
    frequencies = torch.exp(torch.arange(32).to(wide_type) * (-math.log(10000) / 32))
    angles = positions.to(wide_type)[:, None] * frequencies
    angles = torch.cat([angles, angles], -1)
    cos, sin = angles.cos().to(q.dtype), angles.sin().to(q.dtype)

    def rotate(x: Tensor) -> Tensor:
        return x * cos + torch.cat([-x[..., 32:], x[..., :32]], -1) * sin

    return rotate(q), rotate(k)


@program("torch", x=normal(48, 128), router=weight(16, 128))
def top_k_router(x: Tensor, router: Tensor) -> tuple[Tensor, Tensor]:
    """The two best experts for each token, and their shares. Near ties may fall either way."""
    best, experts = functional.linear(x, router).softmax(-1).topk(2)
    return best / best.sum(-1, keepdim=True), experts


@program("torch", x=normal(6, 20011, mean=0.05))
def long_sum(x: Tensor) -> tuple[Tensor, Tensor]:
    """The sum and the root mean square of long signals."""
    return x.sum(-1), torch.sqrt((x * x).mean(-1))


@program(
    "torch",
    x=normal(32, 64),
    target=constant(normal(32, 10)),
    w1=normal(96, 64, deviation=0.125),
    w2=normal(10, 96, deviation=0.1),
)
def sgd_step(x: Tensor, target: Tensor, w1: Tensor, w2: Tensor) -> tuple[Tensor, ...]:
    """A step of training: the loss, the gradients, and a new weight."""

    def loss_of(w1: Tensor, w2: Tensor) -> Tensor:
        error = functional.linear(torch.tanh(functional.linear(x, w1)), w2) - target
        return (error * error).mean()

    (gradient1, gradient2), loss = torch.func.grad_and_value(loss_of, argnums=(0, 1))(w1, w2)
    return loss, gradient1, gradient2, w1 - 0.1 * gradient1
