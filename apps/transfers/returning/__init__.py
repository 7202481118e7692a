"""Imports what brings its own ids: a person's archive, and PCP's export."""
