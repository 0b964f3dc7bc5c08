import os
import uuid

import pytest
from clients import connect, rows
from servers import Gateway, cluster


@pytest.fixture(scope="session")
def first():
    """The URL of a cluster that enforces nothing."""
    return os.environ["TRINO_SERVER"]


@pytest.fixture(scope="session")
def gateway(first, tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway"), cluster("first", first)) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def own_gateway(first, tmp_path_factory):
    """A replica of `gateway`, which a test may restart."""
    with Gateway(tmp_path_factory.mktemp("replica"), cluster("first", first)) as gateway:
        yield gateway


@pytest.fixture
def direct(first):
    """A connection around the gateway."""
    return connect(first, "admin")


@pytest.fixture
def analyst(gateway):
    return connect(gateway.url, "analyst")


@pytest.fixture
def new_schema(direct):
    """Makes a schema in a catalog, and drops it after the test."""
    made = []

    def make(catalog):
        name = f"{catalog}.live_{uuid.uuid4().hex}"
        rows(direct, f"CREATE SCHEMA {name}")
        made.append(name)
        return name

    yield make
    for name in made:
        rows(direct, f"DROP SCHEMA {name} CASCADE")
