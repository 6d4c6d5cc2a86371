"""Programs that reach IREE as ONNX models. Like most such models, they are written in PyTorch."""

import torch
from torch import Tensor
from torch.nn import functional

from .definition import bias, gain, normal, padding_mask, program, uniform, weight


@program(
    "onnx", x=normal(10, 300, deviation=3), w1=weight(200, 300), b1=bias(200), w2=weight(50, 200)
)
def softmax_classifier(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor) -> Tensor:
    """Two dense layers, and the probability of each class."""
    return functional.linear(functional.relu(functional.linear(x, w1, b1)), w2).softmax(-1)


@program(
    "onnx",
    x=normal(2, 20, 64),
    mask=padding_mask(20, 11, padded_to=20),
    qkv=weight(192, 64),
    out=weight(64, 64),
    g=gain(64),
    b=bias(64),
)
def self_attention(
    x: Tensor, mask: Tensor, qkv: Tensor, out: Tensor, g: Tensor, b: Tensor
) -> Tensor:
    """The first half of an encoder layer: masked attention, the residual and the layer norm."""
    heads = functional.linear(x, qkv).reshape(2, 20, 3, 4, 16).permute(2, 0, 3, 1, 4)
    scores = heads[0] @ heads[1].transpose(-1, -2) / 4 + (1 - mask.reshape(2, 1, 1, 20)) * -1e4
    mixed = (scores.softmax(-1) @ heads[2]).transpose(1, 2).reshape(2, 20, 64)
    return functional.layer_norm(x + functional.linear(mixed, out), (64,), g, b)


@program(
    "onnx",
    x=uniform(1, 24, 18, 18, low=0, high=6),
    depthwise=weight(24, 1, 3, 3),
    pointwise=weight(40, 24, 1, 1),
    b=bias(40),
)
def separable_conv(x: Tensor, depthwise: Tensor, pointwise: Tensor, b: Tensor) -> Tensor:
    """MobileNet's depthwise and pointwise convolutions, and an average pool."""
    h = functional.relu(functional.conv2d(x, depthwise, padding=1, groups=24))
    return functional.avg_pool2d(functional.conv2d(h, pointwise, b), 3)


@program(
    "onnx",
    tokens=normal(3, 50, 384, mean=0.2),
    mask=padding_mask(50, 31, 8, padded_to=50),
    documents=normal(60, 384, deviation=0.05),
)
def similarity_search(tokens: Tensor, mask: Tensor, documents: Tensor) -> Tensor:
    """Average the tokens of each query, scale to unit length, and score the documents."""
    queries = (tokens * mask.unsqueeze(-1)).sum(1) / mask.sum(1, keepdim=True)
    queries = queries / torch.sqrt((queries * queries).sum(-1, keepdim=True))
    return queries @ documents.transpose(0, 1)
