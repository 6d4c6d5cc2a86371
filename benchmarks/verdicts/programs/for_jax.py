"""Programs written in JAX, and lowered to StableHLO.

A dot or a convolution of f16 or bf16 declares an accumulator of that type here, unless it asks for
another. IREE takes that at its word, while JAX's own back end sums in f32.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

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


def _wide_type(x: Array) -> np.dtype:
    """What models write as `jnp.float32`, except that float64 stays."""
    return jnp.promote_types(x.dtype, jnp.float32)


@program("jax", x=normal(9, 2048), w=normal(2048, 100, deviation=0.02))
def deep_projection(x: Array, w: Array) -> Array:
    """A matmul with long sums."""
    return x @ w


@program(
    "jax",
    x=uniform(20, 196, low=0, high=1),
    w1=weight(196, 128, fan_in=98),
    b1=bias(128),
    w2=weight(128, 64, fan_in=64),
    w3=weight(64, 10, fan_in=32),
)
def relu_mlp(x: Array, w1: Array, b1: Array, w2: Array, w3: Array) -> Array:
    """A classifier of three layers. The first asks for an f32 accumulator."""
    h = jnp.dot(x, w1, preferred_element_type=_wide_type(x)).astype(x.dtype)
    return jax.nn.relu(jax.nn.relu(h + b1) @ w2) @ w3


@program("jax", x=normal(5, 30011, mean=0.02), y=normal(5, 30011, mean=0.5))
def signal_moments(x: Array, y: Array) -> tuple[Array, Array]:
    """Long sums, one of which nearly cancels. `jnp.sum` and `jnp.mean` work in f32."""
    return x.sum(-1), jnp.mean(x * y, -1)


@program(
    "jax",
    q=normal(2, 36, 4, 32),
    k=normal(2, 36, 4, 32),
    v=normal(2, 36, 4, 32),
    mask=padding_mask(36, 21, padded_to=36),
)
def masked_attention(q: Array, k: Array, v: Array, mask: Array) -> Array:
    """Attention that adds -30,000 to the scores of the future and of padding."""
    is_seen = jnp.tril(jnp.ones((36, 36), q.dtype)) * mask[:, None, None, :]
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * 32**-0.5 + (1 - is_seen) * -30000.0
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v)


@program("jax", x=activations(21, 1024), g=bias(1024))
def rms_norm(x: Array, g: Array) -> Array:
    """Gemma's RMS norm."""
    return x * lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6) * (1 + g)


@program("jax", x=normal(8, 12, 12, 24, mean=1.5), g=gain(24), b=bias(24))
def batch_norm_training(x: Array, g: Array, b: Array) -> tuple[Array, Array, Array]:
    """A batch norm and its statistics. As in Flax, the variance is a difference of two means."""
    wide = x.astype(_wide_type(x))
    mean = wide.mean((0, 1, 2))
    variance = (wide * wide).mean((0, 1, 2)) - mean * mean
    return ((wide - mean) * lax.rsqrt(variance + 1e-5) * g + b).astype(x.dtype), mean, variance


@program("jax", student=normal(12, 3001, deviation=4), teacher=normal(12, 3001, deviation=4))
def distillation_loss(student: Array, teacher: Array) -> tuple[Array, Array]:
    """The divergence between two softmaxes, and the teacher's, which spans many magnitudes."""
    targets = jax.nn.softmax(teacher / 2)
    gaps = jax.nn.log_softmax(teacher / 2) - jax.nn.log_softmax(student / 2)
    return jnp.sum(targets * gaps, -1), targets


@program("jax", x=normal(2, 25, 25, 12), w=weight(3, 3, 12, 24, fan_in=108), b=bias(24))
def strided_conv_pool(x: Array, w: Array, b: Array) -> Array:
    """A strided convolution with the channels last, a GELU and an average pool."""
    layout = ("NHWC", "HWIO", "NHWC")
    h = jax.nn.gelu(lax.conv_general_dilated(x, w, (2, 2), "VALID", dimension_numbers=layout) + b)
    return lax.reduce_window(h, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID") / 4


@program(
    "jax",
    x=normal(14, 320),
    codes=constant(integers(320, 96, low=-127, high=128, dtype=np.int8)),
    scales=constant(uniform(96, low=5e-4, high=1e-3)),
)
def int8_matmul(x: Array, codes: Array, scales: Array) -> Array:
    """Quantize the rows to i8, multiply in i32, and scale back. Halves may round either way."""
    wide = x.astype(_wide_type(x))
    steps = jnp.abs(wide).max(-1, keepdims=True) / 127
    quantized = jnp.clip(jnp.round(wide / steps), -127, 127).astype(jnp.int8)
    sums = jnp.dot(quantized, codes, preferred_element_type=jnp.int32)
    return (sums.astype(wide.dtype) * steps * scales).astype(x.dtype)


@program(
    "jax", x=normal(40, 64), router=weight(64, 4, fan_in=64), experts=weight(4, 64, 48, fan_in=64)
)
def argmax_routing(x: Array, router: Array, experts: Array) -> tuple[Array, Array]:
    """A switch layer, which sends each token to its best expert. Near ties may fall either way."""
    shares = jax.nn.softmax(x @ router)
    chosen = jnp.argmax(shares, -1).astype(jnp.int32)
    gates = jax.nn.one_hot(chosen, 4, dtype=x.dtype) * shares
    return jnp.sum(jnp.einsum("td,edf->tef", x, experts) * gates[:, :, None], 1), chosen


@program(
    "jax",
    x=normal(48, 40),
    labels=integers(48, high=10, dtype=np.int32),
    w1=normal(40, 64, deviation=0.16),
    w2=normal(64, 10, deviation=0.125),
    velocity=normal(40, 64, deviation=0.01),
)
def momentum_step(
    x: Array, labels: Array, w1: Array, w2: Array, velocity: Array
) -> tuple[Array, ...]:
    """A step of training: the loss, a gradient, the new velocity and a new weight."""

    def loss_of(w1: Array, w2: Array) -> Array:
        log_probabilities = jax.nn.log_softmax(jax.nn.silu(x @ w1) @ w2)
        return -jnp.sum(log_probabilities * jax.nn.one_hot(labels, 10, dtype=x.dtype), -1).mean()

    loss, (gradient1, gradient2) = jax.value_and_grad(loss_of, (0, 1))(w1, w2)
    velocity = 0.9 * velocity + gradient1
    return loss, gradient2, velocity, w1 - 0.05 * velocity


@program("jax", x=normal(12, 4, 48), w=weight(48, 128, fan_in=48), u=weight(64, 128, fan_in=64))
def gated_recurrence(x: Array, w: Array, u: Array) -> Array:
    """A minimal gated recurrent layer, which stays a loop in the IR."""

    def step(state: Array, projected: Array) -> tuple[Array, Array]:
        gate, candidate = jnp.split(projected + state @ u, 2, -1)
        state = state + jax.nn.sigmoid(gate) * (jnp.tanh(candidate) - state)
        return state, state

    return lax.scan(step, jnp.zeros((4, 64), x.dtype), x @ w)[1]
