"""Create the tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _make_columns(column_type: type[sa.types.TypeEngine[Any]], names: str, *, nullable: bool) -> list[sa.Column[Any]]:
    return [sa.Column(name, column_type, nullable=nullable) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        *_make_columns(sa.Text, "owner status lane analysis model backend", nullable=False),
        *_make_columns(sa.Text, "client_reference idempotency_key fingerprint stage", nullable=True),
        *_make_columns(sa.Text, "error_code error_message webhook_url webhook_status", nullable=True),
        *_make_columns(sa.Integer, "attempt lost_attempts webhook_tries", nullable=False),
        *_make_columns(sa.Double, "progress created_at", nullable=False),
        *_make_columns(sa.Double, "time_limit lease_until started_at finished_at webhook_due_at", nullable=True),
        sa.Column("usable", sa.Boolean),
    )
    op.create_index("jobs_by_owner", "jobs", ["owner", "created_at", "id"])
    op.create_index("jobs_by_owner_and_status", "jobs", ["owner", "status", "created_at", "id"])
    op.create_index("jobs_by_status", "jobs", ["status", "lane", "created_at"])
    op.create_index("jobs_by_reference", "jobs", ["owner", "client_reference", "created_at", "id"])
    op.create_index("jobs_by_idempotency_key", "jobs", ["owner", "idempotency_key"], unique=True)
    op.create_index("jobs_by_end", "jobs", ["finished_at"])
    op.create_index("jobs_by_webhook_due", "jobs", ["webhook_due_at"])

    child_tables: dict[str, list[sa.Column[Any]]] = {
        "documents": [sa.Column("json", sa.LargeBinary, nullable=False)],
        "results": [sa.Column("json", sa.LargeBinary, nullable=False), sa.Column("draw_names", sa.LargeBinary)],
        "draws": [sa.Column("chain", sa.Integer, primary_key=True), sa.Column("npy", sa.LargeBinary, nullable=False)],
    }
    for name, columns in child_tables.items():
        op.create_table(
            name, sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True), *columns
        )

    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text, primary_key=True),
        *_make_columns(sa.Text, "name owner", nullable=False),
        sa.Column("sha256", sa.Text, nullable=False, unique=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
    )
