import asyncio
import http.server
import json
import threading

import httpx
import psutil
import pytest

from tests.scripted import unused_url
from windag_desktop.errors import Refusal
from windag_desktop.models.calls import ContextOverflow, Model, Request, Traits
from windag_desktop.models.embedded import MEASURED, TINY
from windag_desktop.models.llama.convert import Checkpoint
from windag_desktop.models.llama.weights import choose_gguf

on_shared_loop = pytest.mark.asyncio(loop_scope="session")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A stand-in for the hub, which refuses all but one file and sends that without end."""
    ending = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if "slow" in self.path else 403)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", '"b"')
            self.send_header("Content-Length", str(2**30 if "slow" in self.path else 0))
            self.end_headers()

        def do_GET(self):
            if self.path.startswith("/api/models/a/slow"):
                name = "model.safetensors" if "/slow-too/" in self.path else "b.gguf"
                files = [{"type": "file", "path": name, "size": 2**30, "oid": "b"}]
                self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{json.dumps(files)}".encode())
                return
            self.do_HEAD()
            if "slow" in self.path:
                self.wfile.write(bytes(11 * 2**20))
                ending.wait(0.2)
                self.wfile.write(bytes(11 * 2**20))
                ending.wait()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        for name in ("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE"):
            monkeypatch.setenv(name, str(tmp_path / name))
        yield
        ending.set()
        server.shutdown()


@pytest.mark.hub
@pytest.mark.timeout(600)
@on_shared_loop
async def test_the_tiny_model_answers_in_private_and_starts_again_offline(
    models, monkeypatch, until
):
    def ask(text, **fields):
        messages = [{"role": "user", "content": text}]
        return models.call(Request(Model(TINY), "work", messages, temperature=0, **fields))

    earlier = set(psutil.Process().children())
    try:
        free = Traits(8192, False, small=True, local=True, prices=(0, 0))
        assert await models.traits(Model(TINY)) == free
        [child] = set(psutil.Process().children()) - earlier
        reply = await ask("What is the capital of France?", max_tokens=12)
        assert "Paris" in reply.text and reply.cost == 0 and reply.input_tokens > 0
        with pytest.raises(ContextOverflow):
            await ask("word " * 9000)

        [address] = [each.laddr for each in child.net_connections() if each.status == "LISTEN"]
        assert address.ip == "127.0.0.1"
        with httpx.Client(base_url=f"http://127.0.0.1:{address.port}", trust_env=False) as stranger:
            refused = stranger.post("/v1/chat/completions", headers={"Origin": "http://a.invalid"})
            assert refused.status_code == 401
            assert refused.headers["access-control-allow-origin"] not in ("*", "http://a.invalid")
            assert stranger.get("/").is_error

        monkeypatch.setenv("HF_ENDPOINT", unused_url())
        child.kill()
        colour = {"type": "object", "properties": {"colour": {"enum": ["octarine"]}}}
        schema = colour | {"required": ["colour"], "additionalProperties": False}
        assert json.loads((await ask("Hello", schema=schema)).text) == {"colour": "octarine"}
    finally:
        await models._embedded[TINY].aclose()


@on_shared_loop
async def test_another_model_is_offered_when_the_default_cannot_be_had(models, hub):
    with pytest.raises(Refusal, match=f"answered 403 for unsloth/Qwen3.*--model {MEASURED}"):
        await models.prepare(Model("local"))


@on_shared_loop
@pytest.mark.parametrize(
    ("name", "source"), [("a/slow", "a/slow"), ("a/slow-too", "a/slow-too-GGUF")]
)
async def test_a_gguf_build_is_downloaded_with_progress_and_stops_when_cancelled(
    models, hub, until, name, source
):
    earlier, steps = set(psutil.Process().children()), []
    preparing = asyncio.create_task(models.prepare(Model(f"local/{name}"), steps.append))
    await until(lambda: preparing.done() or any(step.done for step in steps))
    preparing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await preparing
    assert (steps[-1].what, steps[-1].total) == (f"Downloading {source}", 2**30)
    assert set(psutil.Process().children()) <= earlier


@on_shared_loop
async def test_a_file_that_is_no_model_is_refused_by_name(models, tmp_path):
    (file := tmp_path / "modèle 1.gguf").write_text("Not a model")
    with pytest.raises(Refusal, match=r"cannot load .*modèle 1\.gguf"):
        await models.prepare(Model(f"local/{file}"))


def test_the_usual_quantisation_is_chosen_and_a_doubt_is_not_guessed():
    files = ["mmproj-Q4_K_M.gguf", "m-Q8_0.gguf", "m-Q4_K_M.gguf", "README.md"]
    assert choose_gguf(files, "a/b") == "m-Q4_K_M.gguf"
    assert choose_gguf(["README.md"], "a/b") is None
    with pytest.raises(Refusal, match=r"local/a/b/x\.gguf"):
        choose_gguf(["x.gguf", "y.gguf"], "a/b")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('{"model_type": "qwen3"}', "Only the Llama, Granite and SmolLM3"),
        ('{"model_type": "llama", "rope_scaling": {"rope_type": "llama3"}}', "scaled positions"),
        ('{"model_type": "llama"', "damaged"),
    ],
)
def test_a_checkpoint_that_would_convert_wrongly_is_refused(tmp_path, config, cause):
    (tmp_path / "config.json").write_text(config)
    with pytest.raises(Refusal, match=cause):
        Checkpoint(tmp_path)
