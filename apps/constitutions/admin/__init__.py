"""The organisation's constitutions. A member's own are not an admin's to see."""

from apps.constitutions.admin import constitutions, keys, versions

__all__ = ["constitutions", "keys", "versions"]
