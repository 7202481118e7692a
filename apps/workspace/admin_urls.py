from importlib import import_module

from django.apps import apps
from django.urls import path
from django.utils.module_loading import module_has_submodule

from apps.audit.admin.site import site

# Django's own discovery would also load the libraries' pages, which edit logins and credentials.
for app in apps.get_app_configs():
    if app.name.startswith("apps.") and module_has_submodule(app.module, "admin"):
        import_module(f"{app.name}.admin")

pages = [path("admin/", site.urls)]
