"""The person's sharing pages, and the stakeholder's portal."""
