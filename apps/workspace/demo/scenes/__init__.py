"""Each module here is a scene, and is found by its being here.

A scene has `TRY`, a line that tells the visitor where to look, and `play(sample)`, which calls
services as the sample's people. It runs once, in the tenant scope, and needs no other scene.
"""

import pkgutil
from importlib import import_module
from types import ModuleType


def every_scene() -> list[ModuleType]:
    return [import_module(f"{__name__}.{it.name}") for it in pkgutil.iter_modules(__path__)]
