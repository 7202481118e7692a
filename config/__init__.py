import os

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

__version__ = "0.1.0"
