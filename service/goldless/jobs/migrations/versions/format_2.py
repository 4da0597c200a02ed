"""Add per-owner webhook secrets, the count of attempts that filled the disk, and the index for fair scheduling."""

import re

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("disk_full_attempts", sa.Integer, nullable=False, server_default="0"))
    op.create_index("jobs_by_status_and_owner", "jobs", ["status", "lane", "owner", "created_at"])
    op.create_table(
        "webhook_secrets",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("secret", sa.Text),
        sa.Column("expires_at", sa.Double),
    )
    op.create_index("webhook_secrets_by_owner", "webhook_secrets", ["owner"])
    _unquote_idempotency_keys()


def _unquote_idempotency_keys() -> None:
    """Format 1 stored a quoted key with its quotes, where a retry would no longer find it."""
    connection = op.get_bind()
    select = sa.text("SELECT id, owner, idempotency_key FROM jobs WHERE idempotency_key LIKE '\"%'")
    update = sa.text(
        "UPDATE jobs SET idempotency_key = :key WHERE id = :id "
        "AND NOT EXISTS (SELECT 1 FROM jobs WHERE owner = :owner AND idempotency_key = :key)"
    )
    for job_id, owner, key in connection.execute(select).all():
        if match := re.fullmatch(r'"((?:[^"\\]|\\["\\])+)"', key):
            connection.execute(update, {"id": job_id, "owner": owner, "key": re.sub(r"\\(.)", r"\1", match[1])})
