from urllib.parse import urlencode

from apps.search import indexing


def index_all():
    while owners := indexing.waiting_owners():
        for owner in owners:
            indexing.index_batch(*owner)


def search(caller, q, **filters):
    return caller.get(f"/search?{urlencode({'q': q, **filters})}")


def snippets(caller, q, **filters):
    return [result["snippet"] for result in search(caller, q, **filters)["results"]]


def record(agent, texts):
    for start in range(0, len(texts), 50):
        assert agent.say(*texts[start : start + 50]).status == 200
