"""Uploads files as a caller would, and does the worker's part."""

import io
import json
import zipfile
from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from apps.transfers.importing import running

SAMPLES = Path(__file__).parents[1] / "recording/samples"


class Form(bytes):
    content_type = MULTIPART_CONTENT


def as_bytes(content):
    text = content if isinstance(content, (str, bytes)) else json.dumps(content)
    return text if isinstance(text, bytes) else text.encode()


def form(content, name="export", **fields):
    file = SimpleUploadedFile(name, as_bytes(content))
    return Form(encode_multipart(BOUNDARY, {"file": file, **fields}))


def work():
    while tickets := running.due():
        for ticket in tickets:
            while ticket := running.run_slice(ticket):
                pass


def imported(person, content, name="export", **fields):
    started = person.post("/imports", form(content, name, **fields))
    work()
    return person.get(f"/imports/{started['id']}").json


def messages(person, session):
    found = person.get(f"/sessions/{session['id']}/review")["messages"]
    return sorted(found, key=lambda message: message["position"])


def said(person, session):
    return [
        it["content"] for it in messages(person, session) if it["role"] in ("user", "assistant")
    ]


def branches(person, session):
    found = person.get(f"/sessions/{session['id']}/branches")["branches"]
    return [[message["content"] for message in branch["messages"]] for branch in found]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def chatgpt(*paths, id="chat", title="A chat"):
    """Each path is the texts from the root to a leaf, and the first is the active one."""
    mapping = {}
    for path in paths:
        parent = None
        for depth, text in enumerate(path):
            name = f"{depth}-{hash(text)}"
            author = {"role": ("user", "assistant")[depth % 2]}
            message = {"author": author, "content": {"content_type": "text", "parts": [text]}}
            mapping[name], parent = {"parent": parent, "message": message}, name
    leaf = f"{len(paths[0]) - 1}-{hash(paths[0][-1])}"
    return {"id": id, "title": title, "mapping": mapping, "current_node": leaf}
