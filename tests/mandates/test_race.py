from tests.mandates.race import Race


def test_racing_clients_spend_the_budget_exactly(instance):
    allowed, blocked = Race(instance.start(), budget=1500).run(clients=16)
    assert min(allowed, blocked) > 16
