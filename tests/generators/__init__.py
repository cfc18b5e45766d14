"""Seeded streams of commands, good and bad. Each module here defines one FAMILY."""

import importlib
import pkgutil


def families():
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    return {name: module.FAMILY for name, module in modules.items() if hasattr(module, "FAMILY")}
