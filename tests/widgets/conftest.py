import pytest


@pytest.fixture
def viewer(make_napari_viewer, qtbot, tmp_path, monkeypatch):
    monkeypatch.setenv("MORPHLEARN_UNSAVED", str(tmp_path / "unsaved"))
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1366, 768)
    yield viewer
    from napari_morphlearn.widgets.common import job

    for run in list(job._running):
        run.stopping.set()
    qtbot.waitUntil(lambda: not job._running, timeout=60_000)


@pytest.fixture
def open_dock(viewer):
    """Open a dock through the manifest, as the Plugins menu does."""
    return lambda name: viewer.window.add_plugin_dock_widget("napari-morphlearn", name, True)[1]


@pytest.fixture
def press(qtbot):
    """Press a button, by default the main one, and wait for the run to end."""

    def press(dock, button=None):
        button = button or dock.main
        assert button.enabled, button.tooltip
        button.native.click()
        qtbot.waitUntil(lambda: not dock.job.busy, timeout=180_000)
        return dock.status.value

    return press
