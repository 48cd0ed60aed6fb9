"""What uploads may cost in memory."""

import io
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pages import Client, form, png_declaring
from PIL import Image
from wire import EDGEFACE, dead_address, running

KEY = "0123456789abcdef"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the memory from /proc")


def megabytes(process, kind):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{kind}:\s+(\d+)", status)[1]) * 1024 / 1e6


def test_uploads_at_once_take_the_memory_of_one_and_give_it_back(trained, grace, tmp_path):
    def send_together(content):
        body, kind = form(content)
        headers = kind | {"x-api-key": KEY}
        with ThreadPoolExecutor(5) as pool:
            calls = [
                pool.submit(client.send, "POST", "v1/recognition/recognize", body, headers)
                for _ in range(3)
            ]
            calls += [pool.submit(client.upload, "Grace", content) for _ in range(2)]
        return [call.result() for call in calls]

    # It takes 400 MB to decode.
    large, photo = io.BytesIO(), Image.new("RGB", (10_000, 10_000), "grey")
    photo.paste(Image.fromarray(grace[..., ::-1]).resize((2048, 2400)), (4000, 4000))
    photo.convert("P", dither=Image.Dither.NONE).convert("RGB").save(large, "PNG", compress_level=3)
    (key := tmp_path / "api.key").write_text(KEY)
    options = "-m", trained, "--api-key-file", key, "--port", 0
    with dead_address() as nobody, running(*EDGEFACE, "dashboard", nobody, *options) as server:
        client, at_rest = Client(server.line()), megabytes(server, "VmRSS")
        for _, answer in send_together(png_declaring(10_400, 10_400, rows=1)):
            assert "cut off" in str(answer)
        assert megabytes(server, "VmHWM") < at_rest + 100

        assert [status for status, _ in send_together(large.getvalue())] == [200] * 5
        assert megabytes(server, "VmHWM") < at_rest + 750
        assert megabytes(server, "VmRSS") < at_rest + 300
