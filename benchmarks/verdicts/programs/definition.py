"""What a program is, and how its arguments are declared."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# It takes the inputs and weights by name, and gives a tensor or a tuple of them.
Function = Callable[..., Any]


class UnavailableError(Exception):
    """A program needs something that cannot be had, such as a download."""


@dataclass(frozen=True)
class Instance:
    """A function with its data. Inputs become arguments, and weights become constants."""

    function: Function
    inputs: dict[str, np.ndarray]
    weights: dict[str, np.ndarray]


@dataclass(frozen=True)
class Program:
    """A computation that works in any float type, and the front end that exports it."""

    name: str
    front_end: str
    instantiate: Callable[[np.random.Generator], Instance]


@dataclass(frozen=True)
class Argument:
    """How to make the data of one argument."""

    draw: Callable[[np.random.Generator], np.ndarray]
    is_weight: bool = False


PROGRAMS: list[Program] = []


def program(front_end: str, **arguments: Argument) -> Callable[[Function], Function]:
    """Register the decorated function as a program with these arguments."""

    def register(function: Function) -> Function:
        def instantiate(rng: np.random.Generator) -> Instance:
            instance = Instance(function, {}, {})
            for name, argument in arguments.items():
                arrays = instance.weights if argument.is_weight else instance.inputs
                arrays[name] = argument.draw(rng)
            return instance

        PROGRAMS.append(Program(f"{front_end}_{function.__name__}", front_end, instantiate))
        return function

    return register


def normal(*shape: int, mean: float = 0.0, deviation: float = 1.0) -> Argument:
    """An input of normally distributed numbers."""
    return Argument(lambda rng: rng.normal(mean, deviation, shape))


def uniform(*shape: int, low: float, high: float) -> Argument:
    """An input of evenly distributed numbers."""
    return Argument(lambda rng: rng.uniform(low, high, shape))


def activations(*shape: int) -> Argument:
    """An input like a transformer's hidden state, in which a few channels are 20 times the rest."""

    def draw(rng: np.random.Generator) -> np.ndarray:
        array = rng.normal(size=shape)
        array[..., rng.choice(shape[-1], 3, replace=False)] *= 20
        return array

    return Argument(draw)


def integers(*shape: int, low: int = 0, high: int, dtype: type = np.int64) -> Argument:
    """An input of integers from `low` up to, but without, `high`."""
    return Argument(lambda rng: rng.integers(low, high, shape).astype(dtype))


def padding_mask(*lengths: int, padded_to: int) -> Argument:
    """An input with a row for each sequence: 1 for its tokens, and 0 for its padding."""
    return Argument(lambda rng: (np.arange(padded_to) < np.array(lengths)[:, None]).astype(float))


def constant(argument: Argument) -> Argument:
    """The same data as a weight."""
    return Argument(argument.draw, is_weight=True)


def weight(*shape: int, fan_in: int | None = None) -> Argument:
    """A weight that keeps its input's size. By default all axes but the first are summed over."""
    return constant(normal(*shape, deviation=(fan_in or math.prod(shape[1:])) ** -0.5))


def gain(length: int) -> Argument:
    """A positive weight near 1."""
    return constant(uniform(length, low=0.6, high=1.4))


def bias(length: int) -> Argument:
    """A small weight near 0."""
    return constant(normal(length, deviation=0.1))
