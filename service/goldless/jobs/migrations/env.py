"""Alembic runs this, on the connection that `Database.migrate` has opened and locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
