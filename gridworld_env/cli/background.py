"""Work for a core that would otherwise be idle."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Works out on a thread what will be needed later. If that fails, it fails again there, where it is reported."""

    def quietly() -> None:
        with suppress(Exception):
            work()

    thread = threading.Thread(target=quietly, daemon=True)
    sys.setswitchinterval(2e-4)  # or each return from a kernel would wait 5 ms for the interpreter
    thread.start()
    yield
    while thread.is_alive():  # on Windows an endless wait would be deaf to Ctrl-C
        thread.join(0.1)
