import pytest
import torch

from client import Client

collect_ignore = ["scripts"]


@pytest.fixture(autouse=True)
def seeded():
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def inductor():
    with Client("inductor") as client:
        yield client


@pytest.fixture(scope="session")
def aot_eager():
    with Client("aot_eager") as client:
        yield client


@pytest.fixture(scope="session")
def export():
    with Client("export") as client:
        yield client
