"""IREE gets an echo wrong if its delay is longer than the signal."""

import pytest
import torch
from echo import Echo, check


@pytest.mark.parametrize("delay", [2, 7, 8])
def test_echo(delay):
    torch.manual_seed(0)
    check(Echo(delay), torch.randn(5, 4))
