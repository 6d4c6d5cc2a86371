"""Wraps a function of IREE or of a framework, so that nothing in the wrapper can break the call."""

from __future__ import annotations

import atexit
import contextlib
import functools
import threading
from collections.abc import Callable, Generator
from typing import Any

# An observer is a generator function that takes the arguments of the observed call. What comes
# before its one `yield` runs before the call. The `yield` then gives the result and the exception.
Observation = Generator[None, "tuple[Any, BaseException | None]", None]
Observer = Callable[..., Observation]


class _ThreadState(threading.local):
    # An observer may itself use a function that is observed.
    is_in_observer = False


_thread = _ThreadState()


def observe(owner: Any, name: str, observer: Observer, *, is_static: bool = False) -> None:
    """Have `observer` see each call of a class's method or a module's function."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        observation = None if _thread.is_in_observer else _begin(name, observer, args, kwargs)
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            if observation:
                _finish(name, observation, None, error)
            if error.__traceback__:  # the script's traceback should not show this frame
                error.__traceback__ = error.__traceback__.tb_next
            raise
        if observation:
            _finish(name, observation, result, None)
        return result

    # IREE's bindings report leaks at exit, and a class that holds a wrapper can count as one.
    atexit.register(setattr, owner, name, vars(owner).get(name, original))
    setattr(owner, name, staticmethod(wrapper) if is_static else wrapper)


def _begin(name: str, observer: Observer, args: Any, kwargs: Any) -> Observation | None:
    _thread.is_in_observer = True
    try:
        observation = observer(*args, **kwargs)
        next(observation)
        return observation
    except StopIteration:  # this call is of no interest
        return None
    except Exception as error:
        step_aside(name, error)
        return None
    finally:
        _thread.is_in_observer = False


def _finish(name: str, observation: Observation, result: Any, error: BaseException | None) -> None:
    _thread.is_in_observer = True
    try:
        observation.send((result, error))
    except StopIteration:
        pass
    except Exception as own_error:
        step_aside(name, own_error)
    finally:
        _thread.is_in_observer = False


def step_aside(name: str, error: Exception) -> None:
    """Tell triage that a hook has failed. The script's own output gets nothing."""
    if isinstance(error, OSError):
        cause = f"it cannot write its records ({error.strerror})"
    else:
        cause = f"it does not know this version ({type(error).__name__}: {error})"
    with contextlib.suppress(Exception):
        from .store import leave_notice

        leave_notice(name, f"the hook on {name} stepped aside, because {cause}")
