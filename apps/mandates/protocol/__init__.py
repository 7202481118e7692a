"""VCP/E as plain functions. They import no Django, and are handed the time."""
