"""Runs `retinue demo`, and reads what it prints as its user would."""

import re
from io import StringIO

from django.core.management import call_command

from tests.people import Api


class Demo:
    def __init__(self, *arguments):
        call_command("demo", *arguments, stdout=(out := StringIO()))
        self.text = out.getvalue()
        self.links = dict(re.findall(r"^  (\w+) +http://[^/]+(/\S+)$", self.text, re.M))
        self.tokens = dict(re.findall(r"^  (\w+) +([0-9a-f]{64})$", self.text, re.M))
        self.person, self.admin, self.agent = (
            Api(self.tokens[it]) for it in ("person", "admin", "agent")
        )
