"""The stored format. Any change here needs a migration. Times are Unix seconds on the database's clock."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("lane", Text, key="queue_name", nullable=False),
    Column("analysis", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("backend", Text, nullable=False),
    Column("client_reference", Text),
    Column("idempotency_key", Text),
    Column("fingerprint", Text),
    Column("time_limit", Double),
    Column("progress", Double, nullable=False),
    Column("stage", Text),
    Column("attempt", Integer, nullable=False),
    Column("lost_attempts", Integer, nullable=False),
    Column("lease_until", Double),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("usable", Boolean),
    Column("error_code", Text),
    Column("error_message", Text),
    Column("webhook_url", Text),
    Column("webhook_status", Text),
    Column("webhook_tries", Integer, key="webhook_attempts", nullable=False),
    Column("webhook_due_at", Double),
    Column("disk_full_attempts", Integer, nullable=False, server_default="0"),
    # The first three end with the listing's sort key. Otherwise SQLite scans all of an owner's jobs to avoid a sort.
    Index("jobs_by_owner", "owner", "created_at", "id"),
    Index("jobs_by_owner_and_status", "owner", "status", "created_at", "id"),
    Index("jobs_by_reference", "owner", "client_reference", "created_at", "id"),
    Index("jobs_by_status", "status", "queue_name", "created_at"),
    Index("jobs_by_status_and_owner", "status", "queue_name", "owner", "created_at"),
    Index("jobs_by_idempotency_key", "owner", "idempotency_key", unique=True),
    Index("jobs_by_end", "finished_at"),
    Index("jobs_by_webhook_due", "webhook_due_at"),
)


def _make_job_id_column() -> Column[str]:
    return Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


# Large values have their own tables, because SQLite rewrites the whole row at every heartbeat.
documents = Table("documents", metadata, _make_job_id_column(), Column("json", LargeBinary, nullable=False))

results = Table(
    "results",
    metadata,
    _make_job_id_column(),
    Column("json", LargeBinary, nullable=False),
    Column("draw_names", LargeBinary),
)

draws = Table(
    "draws",
    metadata,
    _make_job_id_column(),
    Column("chain", Integer, primary_key=True),
    Column("npy", LargeBinary, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("sha256", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

webhook_secrets = Table(
    "webhook_secrets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("secret", Text),  # NULL is GOLDLESS_WEBHOOK_SECRET, while an owner's first rotation replaces it.
    Column("expires_at", Double),
    Index("webhook_secrets_by_owner", "owner"),
)
