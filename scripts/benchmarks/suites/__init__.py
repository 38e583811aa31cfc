"""One module per benchmark. Each defines `BENCHMARK`, and its docstring is printed above its tables."""

import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]
