"""Carries the script's logging set-up to a worker: levels, and handlers that write to a file or the console."""

from __future__ import annotations

import logging
import sys
from typing import NamedTuple

from islands.runs.reachability import is_library

_CONSOLES = ("stdout", "stderr")


class Outlet(NamedTuple):
    target: str
    level: int
    formatter: logging.Formatter | None


class LoggerSetup(NamedTuple):
    name: str | None
    level: int
    propagate: bool
    outlets: list[Outlet]


def capture() -> list[LoggerSetup]:
    named = [(n, lg) for n, lg in list(logging.root.manager.loggerDict.items()) if isinstance(lg, logging.Logger)]
    return [
        # A library adds its own handlers when it is imported.
        LoggerSetup(name, logger.level, logger.propagate, [] if name and is_library(name) else _outlets(logger))
        for name, logger in [(None, logging.root), *named]
        if logger.level or logger.handlers
    ]


def restore(setups: list[LoggerSetup]) -> None:
    for setup in setups:
        logger = logging.getLogger(setup.name)
        logger.setLevel(setup.level)
        if setup.outlets:
            logger.propagate = setup.propagate
            logger.handlers = [_handler(outlet) for outlet in setup.outlets]


def _outlets(logger: logging.Logger) -> list[Outlet]:
    outlets = []
    for handler in logger.handlers:
        consoles = (name for name in _CONSOLES if getattr(handler, "stream", None) is getattr(sys, name))
        if target := getattr(handler, "baseFilename", None) or next(consoles, None):
            plain = type(handler.formatter) is logging.Formatter
            outlets.append(Outlet(target, handler.level, handler.formatter if plain else None))
    return outlets


def _handler(outlet: Outlet) -> logging.Handler:
    handler: logging.Handler
    if outlet.target in _CONSOLES:
        handler = logging.StreamHandler(getattr(sys, outlet.target))
    else:
        handler = logging.FileHandler(outlet.target, encoding="utf-8", delay=True)
    handler.setLevel(outlet.level)
    handler.setFormatter(outlet.formatter)
    return handler
