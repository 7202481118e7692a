from tests.context.conftest import helper, wait

__all__ = ["helper", "wait"]
