"""Values of each type beyond Redis's core. A module here gives, for one type:

TYPE, as the command replies; fill(key, size), the commands that build a value; LARGE, a size that
passes 256 KB; WRITES, as in support/writes.py; and read(client, key), all that must be kept.
"""

import importlib
import pkgutil

SAMPLES = {
    module.name: importlib.import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
}
