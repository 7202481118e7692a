from apps.search import indexing

QUERIES = dict.fromkeys(("search", "search-page", "search-box"), "q=kiln")


def populate(world):
    indexing.index_batch(world.person.organisation.id, world.person.member.id)
