"""The log's formats and mathematics. Nothing here needs a database or settings."""
