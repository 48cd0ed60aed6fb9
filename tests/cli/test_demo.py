import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request

import pytest
from pages import Client
from wire import running, until

from edgeface.events import Identified, Subscriber

DEMO = [sys.executable, "-m", "edgeface", "demo"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """One run in an empty home, with its network calls traced where strace is installed."""
    home, trace = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("trace") / "calls"
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", calls, "-o", trace]
    environment = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home}
    done = subprocess.run(
        tracer + DEMO if shutil.which("strace") else DEMO,
        env=environment,
        cwd=home,
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done, home, trace


def test_a_subscriber_hears_of_a_stranger_and_then_her_name(demo):
    done, _, _ = demo
    assert (done.returncode, done.stderr) == (0, "")
    story = "one photo.*arrived.*stranger.*Enrolling.*identified  #1 Grace Hopper.*left"
    assert re.search(f"{story}.*enroll Me --from 0.*run 0", done.stdout, re.DOTALL)


def test_the_demo_leaves_nothing_on_disk_but_matplotlibs_font_list(demo):
    _, home, _ = demo
    left = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in left if not path.name.startswith("fontlist")] == []


def test_the_demo_opens_no_connection_beyond_loopback(demo):
    _, _, trace = demo
    if not trace.exists():
        pytest.skip("strace is not installed")
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text())
    assert set(addresses) - {"::1", "::ffff:127.0.0.1"} == {"127.0.0.1"}


def test_the_demo_serves_a_dashboard_and_a_stream_until_it_is_stopped():
    options = ["--dashboard", "--port", "0", "--bind", "tcp://127.0.0.1:*"]
    with subprocess.Popen(DEMO + options, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = "".join(process.stdout.readline() for _ in range(5))
            with Subscriber([re.search(r"tcp://\S+", said)[0]]) as subscriber:
                heard = iter(lambda: subscriber.receive(30), None)
                named = next(event for event in heard if isinstance(event, Identified))
            with urllib.request.urlopen(re.search(r"http://\S+", said)[0] + "api/live") as page:
                assert b"cameras" in page.read()
        finally:
            process.send_signal(signal.SIGINT)
        assert (named.face.name, process.wait(10)) == ("Grace Hopper", 0)


def test_the_demos_dashboard_asks_for_the_password_in_the_environment():
    options = ["--dashboard", "--port", "0", "--bind", "tcp://127.0.0.1:*"]
    environment = os.environ | {"EDGEFACE_DASHBOARD_PASSWORD": "open sesame"}
    with running(*DEMO, *options, env=environment) as process:
        page = Client(until(lambda: re.search(r"http://\S+", process.line()))[0])
        logins = {}, {"Authorization": "Basic Om9wZW4gc2VzYW1l"}
        assert [page.send("GET", "live", None, login)[0] for login in logins] == [401, 200]
        process.terminate()
        assert process.wait(10) == 0
