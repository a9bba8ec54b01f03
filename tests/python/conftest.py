import pytest
import torch
from edgefuse import errors


@pytest.fixture(autouse=True)
def fresh_and_strict(monkeypatch):
    monkeypatch.setenv("EDGEFUSE_STRICT", "1")
    torch.compiler.reset()
    torch.manual_seed(0)
    errors.reported.clear()


@pytest.fixture
def lenient(monkeypatch):
    monkeypatch.delenv("EDGEFUSE_STRICT")


@pytest.fixture(autouse=True, scope="session")
def on_the_gpu_if_there_is_one():
    if torch.cuda.is_available():
        torch.set_default_device("cuda")
