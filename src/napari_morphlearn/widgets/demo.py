"""napari, opened on a painted sample with the optimizer ready to run."""

import napari


def open_demo() -> None:
    viewer = napari.Viewer(title="napari-morphlearn")
    viewer.open_sample("napari-morphlearn", "pellet")
    viewer.window.add_plugin_dock_widget("napari-morphlearn", "Gold Sample Optimizer")
    napari.run()
