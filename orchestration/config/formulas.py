"""Formulas in n, such as `4*n` or `ceil(sqrt(n) * log(n))`. Nothing in them is run as Python."""

import ast
import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from eda_core import InputError

MAX_LENGTH = 200
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": math.sqrt,
    "log": math.log,
    "ln": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "exp": math.exp,
    "ceil": math.ceil,
    "floor": math.floor,
    "round": round,
    "min": min,
    "max": max,
}


def is_formula(text: str) -> bool:
    try:
        _compiled(text)
    except SyntaxError:
        return False
    return True


def evaluate(key: str, text: str, n: int | None) -> float:
    """The value of the setting `key`. Without `n`, only arithmetic on numbers has one."""
    try:
        value = _compiled(text)(n)
        if not math.isfinite(value):
            raise OverflowError("too large")
    except SyntaxError:
        raise InputError(
            f"{key}={text[:MAX_LENGTH]} is neither a number nor a formula in n. A formula, such as "
            f"'4*n', has up to {MAX_LENGTH} characters: numbers, n, + - * / // % ** and "
            f"{', '.join(_FUNCTIONS)}."
        ) from None
    except (ArithmeticError, ValueError, TypeError) as error:
        cause = "n is not known at this point" if n is None else f"{error} at n={n}"
        raise InputError(f"{key}={text} has no value: {cause}. Give a number.") from None
    return value


@lru_cache(maxsize=1024)
def _compiled(text: str) -> Callable[[Any], float]:
    if len(text) > MAX_LENGTH or "\0" in text:
        raise SyntaxError
    return _term(ast.parse(text.strip().replace("^", "**"), mode="eval").body)


def _term(node: ast.expr) -> Callable[[Any], float]:
    # Every step is in floats, so that 9**9**9 overflows at once.
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return lambda n: float(value)
        case ast.Name(id="n"):
            return float
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            function, operands = _OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            function, operands = _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(name), operands, []) if name in _FUNCTIONS:
            function = _FUNCTIONS[name]
        case _:
            raise SyntaxError
    terms = [_term(operand) for operand in operands]
    return lambda n: float(function(*(term(n) for term in terms)))
