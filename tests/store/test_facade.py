import subprocess
import sys


def test_every_name_of_the_package_loads():
    script = "import mindpane_store as m; print(len([getattr(m, n) for n in m.__all__]))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stderr, int(done.stdout) > 10) == ("", True)


def test_loading_the_parts_replaces_no_public_name():
    script = """if True:
        import mindpane_store as m
        from mindpane_store import parts
        public = {name: getattr(m, name) for name in m.__all__}
        m.Store().rules, [getattr(parts, name) for name in parts.__all__]
        print(*(name for name in public if getattr(m, name) is not public[name]))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
