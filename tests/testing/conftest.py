import pytest

from zoo.registry import registry


@pytest.fixture(autouse=True)
def unregister_models():
    yield
    for spec in registry().registered:
        del registry().specs[spec.name], registry().packages[spec.name]
