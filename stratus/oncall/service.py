"""`stratus watch` as one process: the watcher, the notifier and the server."""

import gc
import logging

from stratus.config import Config
from stratus.oncall.logs import log_as_json, log_event
from stratus.oncall.metrics import Metrics
from stratus.oncall.notifier import Notifier
from stratus.oncall.rounds import SHUTDOWN
from stratus.oncall.routes import router_for
from stratus.oncall.watcher import Watcher
from stratus.server.app import create_app, serve


def run(config: Config) -> None:
    """Until SIGINT or SIGTERM, and then until every open transaction is undone."""
    log_as_json()
    metrics = Metrics()
    with Notifier(config) as notifier:
        listeners = (log_event, metrics, notifier)
        watcher = Watcher(config, listeners)
        app = create_app(config, routers=[router_for(config.watch, watcher, metrics, notifier)], listeners=listeners)
        gc.freeze()  # what has been loaded stays, so no collection need look at it
        with watcher:
            modes = ", ".join(f"{name} ({config.watch.mode_of(name)})" for name in watcher.posts) or "no namespace yet"
            logging.getLogger(__name__).info("Guarding %s. The review page is at %s.", modes, config.server.url)
            try:
                serve(app, config)
            finally:
                SHUTDOWN.set()
