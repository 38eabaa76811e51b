import subprocess
import sys


def test_every_name_of_the_package_loads():
    script = "import mindpane_store as m; print(len([getattr(m, n) for n in m.__all__]))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stderr, int(done.stdout) > 10) == ("", True)
