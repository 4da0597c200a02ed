import pytest
import sqlalchemy as sa

from goldless.jobs.database import Database
from goldless.settings import Settings


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgres" else None
    database = Database(Settings(data_dir=tmp_path, database_url=url))
    database.migrate()
    # With a frozen clock, leases and retry delays expire only through backdate_column.
    database.now = sa.literal_column("CAST(1e9 AS DOUBLE PRECISION)", sa.Double)
    yield database
    database.close()
