from tests.people import Api


def actions(owner, agent):
    return [event["action"] for event in owner.get(f"{agent.admin_path}/events")["events"]]


def test_titles_get_a_number_within_one_owner_and_topic(owner, colleague):
    def create(person, path, **fields):
        return person.post(path, fields)["title"]

    assert [create(owner, "/topics") for _ in range(2)] == ["New Topic", "New Topic 2"]
    assert create(colleague, "/topics") == "New Topic"
    assert create(owner, "/sessions", title="Straße") == "Straße"
    assert create(owner, "/sessions", title=" STRASSE\x07") == "STRASSE 2"
    assert create(owner, f"/topics/{owner.new_topic()}/sessions", title="Straße") == "Straße"
    longest = [create(owner, "/sessions", title="x" * 200) for _ in range(3)]
    assert longest == ["x" * 200, "x" * 198 + " 2", "x" * 198 + " 3"]


def test_a_rename_is_stored_as_sent(owner, agent):
    owner.new_session(title="Same")
    assert owner.patch(agent.admin_path, {"title": "Same"})["title"] == "Same"
    assert owner.patch(agent.admin_path, {}).status == 400


def test_sessions_are_listed_unwritten_first_then_by_latest_message(owner):
    early, late, unwritten = (owner.new_session() for _ in range(3))
    early.say("x")
    late.say("x")
    listed = [session["id"] for session in owner.get("/sessions")["sessions"]]
    assert listed == [it.session_id for it in (unwritten, late, early)]


def test_each_change_has_its_own_event_and_no_change_has_none(owner, agent):
    changes = {"title": "New", "public": True, "mode": "exact", "topic_id": owner.new_topic()}
    owner.patch(agent.admin_path, changes)
    owner.patch(agent.admin_path, changes)
    owner.patch(agent.admin_path, {"archived": True, "public": False})
    owner.patch(agent.admin_path, {"archived": False})
    agent.say("x")
    assert actions(owner, agent) == [
        *(
            "session.created",
            "token.created",
            "session.renamed",
            "session.shared",
            "session.updated",
        ),
        *("session.archived", "session.unshared", "session.restored", "message.appended"),
    ]
    assert owner.get(f"{agent.admin_path}/events")["events"][-1]["actor"] == f"ai:{agent.token_id}"


def test_a_trashed_topic_keeps_its_sessions_writable_but_takes_no_more(owner, agent):
    topic_id = owner.new_topic()
    inside = owner.new_session(topic_id=topic_id)
    owner.post(f"/topics/{topic_id}/archive")
    assert inside.say("Still here").status == 200
    assert owner.post(f"/topics/{topic_id}/sessions").status == 404
    assert owner.patch(agent.admin_path, {"topic_id": topic_id}).status == 404
    assert owner.post(f"/topics/{topic_id}/archive", {"archived": False})["archived"] is False
    assert owner.get("/topics")["topics"][0]["session_count"] == 1


def test_messages_of_another_session_cannot_be_edited_or_deleted_through_ones_own(owner, agent):
    other = owner.new_session()
    message_id = other.say("Mine")["messages"][0]["id"]
    assert owner.patch(f"{agent.admin_path}/messages/{message_id}", {"content": "x"}).status == 404
    assert (
        owner.post(f"{agent.admin_path}/messages/delete", {"message_ids": [message_id]})["deleted"]
        == 0
    )
    assert other.texts() == ["Mine"]


def test_a_public_session_is_open_and_a_private_one_looks_missing(owner):
    agent = owner.new_session(title="Kiln", topic_id=owner.new_topic(title="Pottery"))
    agent.say("Hello")
    path = f"/public/sessions/{agent.session_id}"
    assert Api().get(path).text == Api().get("/public/sessions/ses_1_missing").text
    owner.patch(agent.admin_path, {"public": True})
    (message,) = agent.messages()
    del message["metadata"], message["source_id"]  # The owner was never shown these.
    assert Api().get(path)["messages"] == [message]
    assert Api().get(path)["session"]["topic_title"] == "Pottery"


def test_a_shared_topic_is_read_by_colleagues_and_changed_by_its_owner(owner, colleague, outsider):
    topic_id = owner.new_topic()
    agent = owner.new_session(topic_id=topic_id)
    review = f"{agent.admin_path}/review"
    owner.patch(f"/topics/{topic_id}", {"shared": True})
    assert (colleague.get(review).status, outsider.get(review).status) == (200, 404)
    assert colleague.patch(agent.admin_path, {"title": "Mine"}).status == 404
    assert colleague.get(f"{agent.admin_path}/tokens").status == 404
    owner.post(f"/topics/{topic_id}/archive")
    assert colleague.get(review).status == 404


def test_the_export_has_pcps_rows(owner):
    agent = owner.new_session(topic_id=owner.new_topic())
    agent.say("Hello")
    export = owner.get("/export")
    for table, fields in {
        "topics": "id title description archived createdAt updatedAt",
        "sessions": "id topicId title mode public archived createdAt updatedAt lastMessageAt",
        "messages": "id sessionId topicId ordinal role content contentType provider BaseModel "
        "providerTimestamp observedAt sourceJson metadataJson createdAt",
        "session_tokens": "id sessionId name canRenameSession revoked createdAt expiresAt "
        "lastUsedAt",
        "events": "id sessionId topicId action actor detailsJson createdAt",
    }.items():
        assert set(fields.split()) <= set(export[table][0])
    assert export["messages"] == owner.get(f"{agent.admin_path}/review")["messages"]
    assert agent.token not in export.text
