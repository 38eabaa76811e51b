"""Run an action as a named worker, and show its failure as a notice."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from textual.dom import DOMNode

from mindpane.runtime.messages import Notice
from mindpane_store import StoreError

Node = TypeVar("Node", bound=DOMNode)
Arguments = ParamSpec("Arguments")


def in_worker(
    method: Callable[Concatenate[Node, Arguments], Awaitable[object]],
) -> Callable[Concatenate[Node, Arguments], None]:
    """Make an async method start as a worker, with any `StoreError` shown as a notice."""

    @wraps(method)
    def start(node: Node, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        async def guarded() -> None:
            await reporting_errors(node, method(node, *args, **kwargs))

        work: Any = guarded
        node.run_worker(work, name=method.__name__, group=method.__name__)

    # Textual would follow this to the coroutine, and take `start` for one.
    del start.__wrapped__
    return start


async def reporting_errors(node: DOMNode, work: Awaitable[object]) -> None:
    try:
        await work
    except (StoreError, OSError) as error:
        node.app.post_message(Notice(str(error), "error"))
