"""The `step` decorator, and what a step is given. Frontends import this, so it needs only the standard library."""

import ast
import hashlib
import inspect
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn, TypeVar, overload

from memory_workers.errors import Misconfigured

Recovery = Literal["rerun", "probe", "person"]
Probe = Callable[[str], Any]
StepFunction = TypeVar("StepFunction", bound=Callable[..., Any])

STEP_NAME = re.compile(r"[\w.-]{1,100}")
NAMING_RULE = "1 to 100 letters, digits, dots, dashes or underscores"


class Stop(BaseException):
    """Leaves a step early. It is no `Exception`, so that the step's own handlers let it pass."""

    def __init__(self, wish: Literal["ask", "try_again", "fail"], words: str) -> None:
        self.wish = wish
        self.words = str(words)


@dataclass(frozen=True, slots=True, kw_only=True)
class StepContext:
    """The `run` that a step is called with."""

    id: str
    tenant: str
    user_id: str
    goal: str
    inputs: dict[str, Any] = field(repr=False)
    outputs: dict[str, Any] = field(repr=False)
    """Of the finished steps, by name."""
    request_id: str
    """The same on every call of this step in this run. Give it to the outside service."""
    attempt: int
    """1 on the first call."""
    _answers: Iterator[Any] = field(repr=False)

    def ask(self, question: str) -> Any:
        """The user's answer. Until there is one the run waits, and then this step is called again from its top."""
        for answer in self._answers:
            return answer
        raise Stop("ask", question)

    def try_again(self, reason: str) -> NoReturn:
        """Says that the side effect did not happen, and that a later call may succeed."""
        raise Stop("try_again", reason)

    def fail(self, reason: str) -> NoReturn:
        """Says that the side effect did not happen, and fails the run."""
        raise Stop("fail", reason)


@dataclass(frozen=True, slots=True, kw_only=True)
class Definition:
    function: Callable[[StepContext], Any]
    recovery: Recovery
    probe: Probe | None = None
    code: str
    """Changes when the step's meaning may have."""
    time_limit: float | None = None
    attempts: int | None = None


DEFINITIONS: dict[str, Definition] = {}


@overload
def step(function: StepFunction, /) -> StepFunction: ...
@overload
def step(
    *,
    idempotent: bool = False,
    probe: Probe | None = None,
    name: str | None = None,
    version: str | int | None = None,
    time_limit: float | None = None,
    attempts: int | None = None,
) -> Callable[[StepFunction], StepFunction]: ...
def step(
    function: Callable[..., Any] | None = None,
    /,
    *,
    idempotent: bool = False,
    probe: Probe | None = None,
    name: str | None = None,
    version: str | int | None = None,
    time_limit: float | None = None,
    attempts: int | None = None,
) -> Any:
    """Makes a function a step that plans can name.

    After an interruption, an `idempotent` step is called again. Otherwise `probe(request_id)` is asked: it returns the
    step's result, returns None if it never happened, or raises if unsure. With neither, a person decides.
    """
    _check_options(idempotent, probe, time_limit, attempts)
    recovery: Recovery = "rerun" if idempotent else "probe" if probe else "person"

    def define(function: StepFunction) -> StepFunction:
        code = f"{recovery}:{_digest(function) if version is None else version}"
        _register(
            name or getattr(function, "__name__", ""),
            Definition(
                function=function, recovery=recovery, probe=probe, code=code, time_limit=time_limit, attempts=attempts
            ),
        )
        return function

    return define if function is None else define(function)


def _check_options(idempotent: bool, probe: object, time_limit: object, attempts: object) -> None:
    if probe is not None and (idempotent or not callable(probe)):
        raise Misconfigured("A step's `probe` must be a function, and an idempotent step takes none.")
    if time_limit is not None and not (isinstance(time_limit, int | float) and 0 < time_limit < math.inf):
        raise Misconfigured("A step's `time_limit` must be a number of seconds above 0.")
    if attempts is not None and not (isinstance(attempts, int) and attempts >= 1):
        raise Misconfigured("A step's `attempts` must be a whole number, at least 1.")


def _register(name: str, definition: Definition) -> None:
    if not callable(definition.function) or not STEP_NAME.fullmatch(name):
        raise Misconfigured(f"A step must be a function with a name of {NAMING_RULE}; set one with `name=`.")
    first, second = (_home(known.function) for known in (DEFINITIONS.get(name, definition), definition))
    if first != second:
        raise Misconfigured(f"Both {first} and {second} are the step `{name}`; give one another `name=`.")
    DEFINITIONS[name] = definition


def _home(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{getattr(function, '__qualname__', '')}"


def _digest(function: Callable[..., Any]) -> str:
    """Of the function's own statements, whatever their comments and layout. Empty where it ships with no source."""
    try:
        source = inspect.getsource(function)
        tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    except (OSError, TypeError, SyntaxError):
        return ""
    body = next((node.body for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)), [])
    statements = [node for node in body if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))]
    return hashlib.sha256("\n".join(map(ast.unparse, statements)).encode()).hexdigest()[:16]
