"""VCP's context layer as plain functions: they import no Django, and are handed the time."""
