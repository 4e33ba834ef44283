"""The errors that bad input and failed calls raise, and Ctrl-C."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class Unsuitable(InputError):
    """An algorithm cannot take a problem. A grid skips the pair and lists it."""


class CallFailed(RuntimeError):
    """A call of the function killed its worker, or passed its time limit."""


def is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C while a kernel hands back its result arrives as the cause of a SystemError."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)
