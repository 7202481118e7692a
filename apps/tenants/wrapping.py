from apps.core import keys
from apps.tenants.models import Organisation


def require_present_secret() -> None:
    """Call it before wrapping a new key, in that transaction. It reads any organisation in scope.

    A process that missed a rotation of the secret fails here, and a rotation waits for the lock.
    """
    if organisation := Organisation.objects.select_for_update(no_key=True).first():
        keys.unwrap(organisation.wrapped_key)
