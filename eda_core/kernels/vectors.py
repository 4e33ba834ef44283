"""A vector of 16-bit integers that stays in registers, which Numba's own loops do not achieve.

It has +, −, &, ^ and <=, lane by lane, and wraps around on overflow. As in `kernels.lanes`, each
CPU gives the same result, arrays must be contiguous, and `at` is a flat index.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from eda_core.kernels.lanes import _broadcast, _pointer

LANES = 32  # They fill one cache line.
IN_LLVM = ir.VectorType(ir.IntType(16), LANES)
SHORTS = types.Array(types.int16, 1, "C")


class VectorType(types.Type):
    pass


VECTOR = VectorType("Vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, IN_LLVM))


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """array[at:at + LANES]"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, SHORTS, args[0], args[1], IN_LLVM), align=1)

    return VECTOR(SHORTS, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """array[at:at + LANES] = vector"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = _pointer(context, builder, SHORTS, args[0], args[1], IN_LLVM)
        builder.store(args[2], place, align=1)

    return types.void(SHORTS, types.intp, VECTOR), generate


@intrinsic
def in_every_lane(typing: Any, number: Any) -> Any:
    return VECTOR(types.int16), lambda _, builder, __, args: _broadcast(builder, args[0], LANES)


def _define(operation: Any, generate: Callable[[Any, Any, Any], Any]) -> None:
    type_callable(operation)(lambda _: lambda a, b: VECTOR if a == b == VECTOR else None)
    lower_builtin(operation, VECTOR, VECTOR)(lambda _, builder, __, args: generate(builder, *args))


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.xor, ir.IRBuilder.xor)
# A true lane has all its bits set.
_define(operator.le, lambda builder, a, b: builder.sext(builder.icmp_signed("<=", a, b), IN_LLVM))
