import io

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from tests.people import Api

pytestmark = pytest.mark.django_db(transaction=True)

FROM_ENV, CHOSEN = "from-the-environment-" + "e" * 20, "chosen-by-the-admin-" + "c" * 20


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def deploy(settings):
    def deploy(env="", output=None):
        settings.ADMIN_TOKEN = env
        call_command("migrate", verbosity=0, stdout=output or io.StringIO(), skip_checks=True)
        path = settings.DATA_DIR / "admin-token"
        return Api(path.read_text().strip()) if path.exists() else None

    return deploy


def source(api):
    return api.get("/auth/check")["ui_token_source"]


def test_migrating_creates_the_first_admin(deploy):
    assert Api().get("/setup/status")["initialized"] is False
    assert deploy().get("/me")["role"] == "admin"
    status = Api().get("/setup/status")
    assert (status["initialized"], status["needs_migration"]) == (True, False)


def test_each_deploy_replaces_a_generated_token(deploy):
    first, second = deploy(), deploy()
    assert first.get("/me").status == 401
    assert source(second) == "deploy"


def test_the_generated_token_goes_to_a_private_file_and_a_terminal_but_not_a_log(deploy, settings):
    log, terminal = io.StringIO(), Terminal()
    assert deploy(output=log).token not in log.getvalue()
    assert deploy(output=terminal).token in terminal.getvalue()
    assert (settings.DATA_DIR / "admin-token").stat().st_mode & 0o777 == 0o600


def test_a_chosen_token_survives_deploys(deploy):
    generated = deploy()
    assert generated.patch("/auth/token", {"new_token": "short"}).refusal == (400, "INVALID_TOKEN")
    assert generated.patch("/auth/token", {"new_token": CHOSEN})["success"] is True
    assert generated.get("/me").status == 401
    assert deploy() is None
    assert source(Api(CHOSEN)) == "user"


def test_the_environment_recovers_a_lost_token_and_blocks_changes(deploy):
    deploy().patch("/auth/token", {"new_token": CHOSEN})
    deploy(FROM_ENV)
    assert Api(CHOSEN).get("/me").status == 401
    assert source(Api(FROM_ENV)) == "env"
    refused = Api(FROM_ENV).patch("/auth/token", {"new_token": "n" * 40})
    assert refused.refusal == (409, "ENV_TOKEN_CONFIGURED")
    assert source(deploy()) == "deploy"
    assert Api(FROM_ENV).get("/me").status == 401
    deploy(FROM_ENV)
    assert source(Api(FROM_ENV)) == "env"


def test_a_restart_does_not_revive_a_revoked_token(deploy):
    deploy(FROM_ENV)
    founder = Api(FROM_ENV)
    founder.delete(f"/tokens/{founder.get('/tokens')['tokens'][0]['id']}")
    with pytest.raises(ImproperlyConfigured, match="PCP_ADMIN_TOKEN"):
        deploy(FROM_ENV)


def test_nobody_can_choose_another_persons_token(owner, outsider):
    assert owner.patch("/auth/token", {"new_token": outsider.token}).status == 400
    assert outsider.get("/me")["organisation"] == "second"
