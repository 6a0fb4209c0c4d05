import json
import os
import subprocess
import threading
from pathlib import Path

import pytest
from hypothesis import settings

from galpi import Memory
from tests.provider_server import Provider

settings.register_profile("galpi", derandomize=True, deadline=None, database=None)
settings.load_profile("galpi")

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process that a test starts compiles galpi anew


@pytest.fixture(autouse=True)
def no_settings_from_the_environment(monkeypatch):
    for name in ("STORE", "USER", "KEY", "MODEL", "API_KEY"):
        monkeypatch.delenv(f"GALPI_{name}", raising=False)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "chat.db"


@pytest.fixture
def open_memory(db):
    """Opens the test's one SQLite file, each time with a cache of its own."""
    opened = []

    def open_memory(**options):
        opened.append(Memory(db, **options))
        return opened[-1]

    yield open_memory
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def chat(memory):
    return memory.conversation("c", user="jimin")


@pytest.fixture
def server(open_memory):
    """The HTTP server over the test's SQLite file, with a cache apart from `memory`'s."""
    from tests.serving import serving

    with serving(open_memory()) as served:
        yield served


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture(scope="session")
def torch_python():
    """A Python that has torch, transformers and galpi's dependencies."""
    python = Path(os.environ.get("GALPI_TORCH", "/opt/galpi-torch"), "bin", "python")
    if not python.exists():
        missing = pytest.fail if os.environ.get("GALPI_REQUIRE_SERVERS") else pytest.skip
        missing("no environment for the real small model; .ci/install-model makes one")
    return python


@pytest.fixture(scope="session")
def small_model(torch_python):
    """The base URL of an OpenAI-compatible server with SmolLM2-135M-Instruct behind it."""
    command, lock = [torch_python, Path(__file__).with_name("small_model.py")], threading.Lock()
    environment = os.environ | {"OMP_WAIT_POLICY": "PASSIVE"}  # spinning threads crawl on a busy machine
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as model:

        def generate(request):
            with lock:
                print(json.dumps(request), file=model.stdin, flush=True)
                return json.loads(model.stdout.readline())

        with Provider(generate) as server:
            yield server.url
