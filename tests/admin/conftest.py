import pytest


@pytest.fixture
def shared(owner):
    """An agent whose session lies in a topic that `owner` shares with the organisation."""
    topic_id = owner.new_topic(title="Glazes", description="Recipes for the kiln")
    owner.patch(f"/topics/{topic_id}", {"shared": True})
    agent = owner.new_session(title="Céladon", topic_id=topic_id)
    agent.say("How hot?", "Cone ten.")
    agent.topic_id = topic_id
    return agent
