"""The program's entry point."""

import gc
import os
import signal


def _quit(number: int, _frame: object) -> None:
    os.write(2, b"Interrupted.\n")
    os._exit(128 + number)


def main() -> None:
    gc.set_threshold(50_000)  # by default, a large table is scanned for cycles again and again as it grows
    # An exception is no way out of the imports: a library may swallow it, or report it as its own failure.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, _quit)
    from xshell.terminal import main as shell

    gc.freeze()  # the modules last as long as the program, so no collection need scan them
    signal.signal(signal.SIGINT, usual)
    shell.main()


if __name__ == "__main__":
    main()
