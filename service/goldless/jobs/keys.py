"""API keys. Only a hash is stored; a key has 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from goldless.jobs.database import Database
from goldless.jobs.tables import api_keys
from goldless.jobs.webhook_secrets import insert_secret

ANONYMOUS_OWNER = ""
"""The owner of jobs that were submitted before any key existed."""

_IS_ACTIVE = api_keys.c.revoked_at.is_(None)
_SELECT_OWNER = sa.select(api_keys.c.owner).where(api_keys.c.sha256 == sa.bindparam("sha256"), _IS_ACTIVE)
_SELECT_ANY_KEY = sa.select(api_keys.c.id).limit(1)


@dataclass(frozen=True)
class KeyRecord:
    id: str
    name: str
    owner: str
    """The owner of the key's jobs: its own id, or the owner of the key that it replaced."""
    created_at: float
    revoked_at: float | None


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class KeyStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create_key(self, name: str, owner: str | None = None) -> tuple[str, str]:
        """Return the new key's id and its secret."""
        key_id, secret = secrets.token_hex(4), f"gl_{secrets.token_urlsafe(32)}"
        insert = api_keys.insert().values(
            id=key_id,
            name=name,
            owner=key_id if owner is None else owner,
            sha256=_hash_secret(secret),
            created_at=self._database.now,
        )
        with self._database.transaction() as connection:
            connection.execute(insert)
            if owner is None:
                insert_secret(connection, key_id)
        return key_id, secret

    def list_keys(self) -> list[KeyRecord]:
        query = sa.select(*api_keys.c["id", "name", "owner", "created_at", "revoked_at"]).order_by(
            api_keys.c.created_at
        )
        with self._database.transaction() as connection:
            return [KeyRecord(*row) for row in connection.execute(query)]

    def revoke_key(self, key_id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                api_keys.update().where(api_keys.c.id == key_id, _IS_ACTIVE).values(revoked_at=self._database.now)
            )

    def find_owner(self, secret: str) -> str | None:
        with self._database.transaction() as connection:
            owner: str | None = connection.scalar(_SELECT_OWNER, {"sha256": _hash_secret(secret)})
        return owner

    def has_keys(self) -> bool:
        """Revoked keys count: revoking the last one must not open the service to everyone."""
        with self._database.transaction() as connection:
            return connection.scalar(_SELECT_ANY_KEY) is not None
