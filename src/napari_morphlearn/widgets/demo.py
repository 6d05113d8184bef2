"""napari, opened on a painted sample with the optimizer ready to run."""

import napari
from qtpy.QtCore import QTimer


def open_demo() -> None:
    viewer = napari.Viewer(title="napari-morphlearn")
    viewer.open_sample("napari-morphlearn", "pellet")
    viewer.window.add_plugin_dock_widget("napari-morphlearn", "Gold Sample Optimizer")
    QTimer.singleShot(300, viewer.reset_view)  # once the dock has taken its room
    napari.run()
