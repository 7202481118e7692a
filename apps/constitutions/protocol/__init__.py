"""VCP's constitutional layers as plain functions. Nothing here imports Django."""
