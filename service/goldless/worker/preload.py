"""Initializes the fork server, whose only hook is the import of a module. Nothing else may import this one."""

import gc
import signal

from goldless.logs import configure_json_logging

# A service manager may signal every process at once, but only the worker decides when its children stop.
# SIG_IGN would be inherited by the programs that a child executes; a handler is not.
for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
    signal.signal(signal_number, lambda *_: None)
configure_json_logging("warning")

from goldless.worker.child import warm_up  # noqa: E402

warm_up()
gc.freeze()  # Otherwise garbage collection in a child would copy the pages that it shares with the others.
