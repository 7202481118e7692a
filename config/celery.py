"""Web processes do not load this: they leave their work in rows, for the sweeps to find."""

from celery import Celery

app = Celery("retinue")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
