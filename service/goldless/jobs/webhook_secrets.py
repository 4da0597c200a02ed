"""The secrets that sign each owner's webhooks."""

import base64
import secrets

import sqlalchemy as sa

from goldless.jobs.database import Database
from goldless.jobs.tables import webhook_secrets


def insert_secret(connection: sa.Connection, owner: str) -> str:
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    connection.execute(webhook_secrets.insert().values(owner=owner, secret=secret))
    return secret


class WebhookSecretStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list_secrets(self, owner: str) -> list[str | None]:
        """Return the unexpired secrets, newest first. None is GOLDLESS_WEBHOOK_SECRET, for an owner that has none."""
        expires_at = webhook_secrets.c.expires_at
        query = (
            sa.select(webhook_secrets.c.secret)
            .where(webhook_secrets.c.owner == owner, expires_at.is_(None) | (expires_at > self._database.now))
            .order_by(webhook_secrets.c.id.desc())
        )
        with self._database.transaction() as connection:
            return list(connection.scalars(query)) or [None]

    def rotate_secret(self, owner: str, overlap_seconds: float) -> str:
        """Return a new secret. The earlier ones also sign, for at most `overlap_seconds`."""
        is_owned, expires_at = webhook_secrets.c.owner == owner, webhook_secrets.c.expires_at
        overlap_end = self._database.now + overlap_seconds
        with self._database.transaction() as connection:
            if connection.scalar(sa.select(webhook_secrets.c.id).where(is_owned).limit(1)) is None:
                connection.execute(webhook_secrets.insert().values(owner=owner, secret=None))
            connection.execute(
                webhook_secrets.update()
                .where(is_owned, expires_at.is_(None) | (expires_at > overlap_end))
                .values(expires_at=overlap_end)
            )
            connection.execute(webhook_secrets.delete().where(is_owned, expires_at <= self._database.now))
            return insert_secret(connection, owner)
