from tests.consent.conftest import coach, profile

__all__ = ["coach", "profile"]
