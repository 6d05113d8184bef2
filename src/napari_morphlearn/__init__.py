"""Learn small, readable morphological models from painted examples.

`evolve` learns a `Procedure` from a painted image, and `train_gse` learns a `Bank` from example
patches. `read` opens an image file, `load` a saved model, and `apply_to_files` runs a folder.

The examples in the docstrings assume::

    import numpy as np
    import napari_morphlearn as ml
    from napari_morphlearn import samples

The public names are listed in ``__init__.pyi``. They load on first use, so that the command and
napari's plugin discovery start at once. None of them imports Qt or napari.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
