# Importing the Celery app makes it the one that every shared task is sent through.
from config.celery import app as celery_app

__version__ = "0.1.0"
__all__ = ["celery_app"]
