"""Meetings and claims of threads inside a kernel. They are too frequent to go through Python."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from genofit.compiled import kernel
from genofit.models.bayes.lanes import intrinsic

APART = 16  # so that each counter has a cache line to itself
OPEN = np.iinfo(np.int64).max  # counters set to this hold nobody up
SPINS = 2000  # before a waiting thread offers its core to others


def counters(count: int) -> np.ndarray:
    return np.zeros(count * APART, np.int64)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


@intrinsic
def _raise_to(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Gives what was there."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.atomic_rmw("max", address, args[2], "release")

    return types.int64(array, types.intp, types.int64), build


@intrinsic
def _observe(_: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

    return types.int64(array, types.intp), build


@intrinsic
def _give_way(_: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, _args: Any) -> None:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])

    return types.void(), build


@kernel()
def claim(claims: np.ndarray, task: int, turn: int) -> bool:
    """True for the first thread that asks in this turn."""
    place = task * APART
    return bool(_observe(claims, place) < turn and _raise_to(claims, place, turn) < turn)


@kernel()
def arrive(reached: np.ndarray, thread: int, meeting: int) -> None:
    _raise_to(reached, thread * APART, meeting)


@kernel()
def wait(reached: np.ndarray, meeting: int) -> None:
    """Until every thread has arrived at this meeting, and its writes can be seen."""
    for other in range(0, len(reached), APART):
        spins = 0
        while _observe(reached, other) < meeting:
            spins += 1
            if spins > SPINS:
                _give_way()
