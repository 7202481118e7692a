"""What each app's `admin.py` builds its pages from. docs/admin.md shows how."""
