"""Several options as one decorator, and as one argument of a command."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


def stacked(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda inner, option: option(inner), options[::-1], command
    )


def gathered(name: str, build: Callable[..., Any], *options: Decorator) -> Decorator:
    """Call `build` with the options that are its parameters, and pass its result on as `name`."""
    parameters = inspect.signature(build).parameters

    def gather(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            own = {key: arguments.pop(key) for key in parameters if key in arguments}
            return command(**arguments, **{name: build(**own)})

        return run

    return stacked(*options, gather)
